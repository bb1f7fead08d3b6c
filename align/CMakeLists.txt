relievo_module(align PUBLIC relievo::core
  PRIVATE relievo::nn relievo::stereo hwy::hwy opencv_imgproc PkgConfig::zbar)
