relievo_module(mvs PUBLIC relievo::stereo PRIVATE hwy::hwy)
