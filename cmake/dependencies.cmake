# Read by the build and by the installed package, whose static libraries need the same targets.
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(GDAL REQUIRED CONFIG)
find_package(PkgConfig REQUIRED)
pkg_check_modules(exiv2 REQUIRED QUIET IMPORTED_TARGET exiv2)
pkg_check_modules(turbojpeg REQUIRED QUIET IMPORTED_TARGET libturbojpeg)
pkg_check_modules(xxhash REQUIRED QUIET IMPORTED_TARGET libxxhash)

if(NOT TARGET relievo_embree)
  # Embree's own package file needs the C language, which a user's project may not enable.
  find_library(RELIEVO_EMBREE NAMES embree4 embree3 REQUIRED)
  add_library(relievo_embree UNKNOWN IMPORTED)
  set_target_properties(relievo_embree PROPERTIES IMPORTED_LOCATION ${RELIEVO_EMBREE})
endif()
