# Sets RELIEVO_HAS_CUDA.
set(RELIEVO_CUDA AUTO CACHE STRING
    "Build the CUDA backend: ON, OFF, or AUTO for a machine with a toolkit and an NVIDIA driver")
set_property(CACHE RELIEVO_CUDA PROPERTY STRINGS AUTO ON OFF)
option(RELIEVO_FORBID_SPILLS "Fail if a CUDA kernel spills registers" OFF)

set(RELIEVO_HAS_CUDA OFF)
if(RELIEVO_CUDA STREQUAL "AUTO")
  find_program(RELIEVO_NVIDIA_SMI nvidia-smi PATHS /usr/lib/wsl/lib)
  if(RELIEVO_NVIDIA_SMI)
    find_package(CUDAToolkit 12.0 QUIET)
    set(RELIEVO_HAS_CUDA ${CUDAToolkit_FOUND})
  endif()
elseif(RELIEVO_CUDA)
  find_package(CUDAToolkit 12.0 REQUIRED)
  set(RELIEVO_HAS_CUDA ON)
endif()
if(NOT RELIEVO_HAS_CUDA)
  message(STATUS "Building without CUDA; -DRELIEVO_CUDA=ON includes it")
  return()
endif()

# nvcc rejects GCC 16 as its host compiler. Objects from an older GCC link with those of GCC 16.
if(NOT DEFINED ENV{CUDAHOSTCXX})
  find_program(CMAKE_CUDA_HOST_COMPILER NAMES g++-12 g++-13 g++-14 REQUIRED)
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
# Code for 8.0 also runs on 8.6 and 8.9; later GPUs compile the PTX of 9.0.
set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "GPU architectures to compile for")
set(CMAKE_CUDA_STANDARD 20)
enable_language(CUDA)
# Otherwise the link would find the host compiler's older libstdc++.
list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")
