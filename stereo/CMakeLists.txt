relievo_module(stereo PUBLIC relievo::core PRIVATE hwy::hwy Boost::headers)
