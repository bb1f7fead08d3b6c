relievo_module(geo PUBLIC relievo::core relievo::fusion relievo::sfm
  PRIVATE GDAL::GDAL PkgConfig::proj Boost::headers opencv_imgproc)
