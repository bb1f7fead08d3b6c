cmake_minimum_required(VERSION 4.4)
project(relievo VERSION 0.1.0 LANGUAGES C CXX)

option(RELIEVO_TESTS "Build the tests and kernel benchmarks" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/cuda.cmake)
include(cmake/dependencies.cmake)
include(cmake/module.cmake)

foreach(directory core stereo mvs device nn sfm align fusion geo io synth pipeline tools)
  add_subdirectory(${directory})
endforeach()
if(RELIEVO_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/package.cmake)
