relievo_module(sfm PUBLIC relievo::core PRIVATE relievo::nn hwy::hwy Ceres::ceres opencv_aruco
                                                opencv_calib3d opencv_imgproc opencv_video)
