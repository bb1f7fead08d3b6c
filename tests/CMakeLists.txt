find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)
find_package(Boost REQUIRED CONFIG COMPONENTS context)
include(GoogleTest)

# Declares a library of the sources that match the patterns in ARGN.
function(relievo_test_library name type)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} ${type} ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/device/include
                                             ${PROJECT_SOURCE_DIR}/pipeline/include)
  target_compile_definitions(${name} PRIVATE
    RELIEVO_PROGRAM="$<TARGET_FILE:relievo>" RELIEVO_SOURCE="${PROJECT_SOURCE_DIR}")
  # Test code need not be fast, and compiles much faster at this level.
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PUBLIC relievo::mvs relievo::synth relievo::io hwy::hwy
                                       GTest::gmock GTest::gtest_main
                                PRIVATE relievo::align relievo::nn relievo::sfm relievo::fusion relievo::geo GDAL::GDAL
                                        Ceres::ceres JPEG::JPEG PkgConfig::exiv2 PkgConfig::heif PkgConfig::lcms)
  if(name STREQUAL "test-support")
    target_precompile_headers(${name} PRIVATE <gmock/gmock.h> ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)
  else()
    relievo_reuse_precompiled_header(${name} test-support)
    relievo_group_sources(${name})
  endif()
endfunction()

# A static library of separate objects, so that the GPU tests link none that needs GDAL.
relievo_test_library(test-support STATIC support/*.cc)
relievo_test_library(matching-tests OBJECT stereo/*.cc mvs/*.cc)
relievo_test_library(device-tests OBJECT device/*.cc)
relievo_test_library(emulator-tests OBJECT emulator/*_test.cc)
relievo_test_library(other-tests OBJECT align/*.cc bands/*.cc cli/*.cc core/*.cc fusion/*.cc geo/*.cc io/*.cc
                                        nn/*.cc pipeline/*.cc sfm/*.cc synth/*.cc)

add_executable(relievo-tests)
target_link_libraries(relievo-tests PRIVATE test-support matching-tests other-tests relievo::pipeline)
add_dependencies(relievo-tests relievo)
# Tests share rendered inputs within one CTest run; see support/input_cache.h.
set(input_cache ${CMAKE_CURRENT_BINARY_DIR}/input-cache)
add_test(NAME InputCache.Clear COMMAND ${CMAKE_COMMAND} -E rm -rf ${input_cache})
set_tests_properties(InputCache.Clear PROPERTIES FIXTURES_SETUP input-cache)
gtest_discover_tests(relievo-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES FIXTURES_REQUIRED input-cache ENVIRONMENT RELIEVO_TEST_CACHE=${input_cache})

# The sources of the CUDA back end, compiled for the host.
relievo_test_library(emulated-device OBJECT ${RELIEVO_GPU_SOURCES} emulator/fibers.cc emulator/runtime.cc)
set(kernels ${RELIEVO_GPU_SOURCES})
list(FILTER kernels INCLUDE REGEX "\\.cu$")
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
target_include_directories(emulated-device PRIVATE emulator)
target_compile_options(emulated-device PRIVATE -fno-strict-aliasing -Wno-unknown-pragmas)
target_link_libraries(emulated-device PRIVATE Boost::context)
add_executable(relievo-emulated-tests)
target_link_libraries(relievo-emulated-tests PRIVATE test-support emulated-device device-tests emulator-tests)
gtest_discover_tests(relievo-emulated-tests TEST_PREFIX Emulated. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

if(RELIEVO_HAS_CUDA)
  # These two go into the GPU bundle, so they depend only on the libraries that they call.
  add_executable(relievo-gpu-tests)
  # libstdc++ comes first, or GoogleTest's references to it pull in any archive member that
  # instantiates the same template.
  target_link_libraries(relievo-gpu-tests PRIVATE stdc++ test-support matching-tests device-tests relievo::device)
  gtest_discover_tests(relievo-gpu-tests TEST_FILTER OnGpu.* DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
  add_executable(relievo-gpu-benchmarks benchmarks/gpu.cc)
  target_include_directories(relievo-gpu-benchmarks PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(relievo-gpu-benchmarks PRIVATE relievo::device benchmark::benchmark_main)
  relievo_reuse_precompiled_header(relievo-gpu-benchmarks relievo-pch)
  set_property(TARGET relievo-gpu-tests relievo-gpu-benchmarks APPEND PROPERTY LINK_OPTIONS LINKER:--as-needed)
endif()

add_executable(relievo-benchmarks benchmarks/kernels.cc)
target_link_libraries(relievo-benchmarks PRIVATE relievo::mvs relievo::synth benchmark::benchmark_main)
relievo_reuse_precompiled_header(relievo-benchmarks relievo-pch)

# Only the fuzz preset has libFuzzer to link it with.
add_library(fuzz-parsers OBJECT fuzz/parsers.cc)
target_include_directories(fuzz-parsers PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz-parsers PUBLIC relievo::io)
relievo_reuse_precompiled_header(fuzz-parsers relievo-pch)
if(CMAKE_BUILD_TYPE STREQUAL "Fuzz")
  add_executable(relievo-fuzz)
  target_link_libraries(relievo-fuzz PRIVATE fuzz-parsers -fsanitize=fuzzer)
endif()

# Built here for clang-tidy and the benchmarks; the test builds it against an installed copy.
add_executable(relievo-example package/example.cc)
target_link_libraries(relievo-example PRIVATE relievo::pipeline relievo::stereo)
relievo_reuse_precompiled_header(relievo-example relievo-pch)
if(NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  add_test(NAME Package.WorksOutsideTheCheckout
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check ${PROJECT_BINARY_DIR})
endif()

if(RELIEVO_PYTHON)
  add_test(NAME Python COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # The cost makes it start first, since it is the longest test.
  set_tests_properties(Python PROPERTIES COST 1000 ENVIRONMENT RELIEVO_BUILD=${PROJECT_BINARY_DIR})
endif()
