file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER sources EXCLUDE REGEX "/no_cuda\\.cc$")
file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cc cuda/*.cu)
# The tests compile the same files against the CUDA emulator in tests/emulator.
set(RELIEVO_GPU_SOURCES ${sources} ${cuda_sources} PARENT_SCOPE)

if(NOT RELIEVO_HAS_CUDA)
  relievo_module(device SOURCES ${sources} ${CMAKE_CURRENT_SOURCE_DIR}/src/no_cuda.cc
    PUBLIC relievo::mvs)
  return()
endif()

# The runtime is linked statically, so the program starts on machines without a driver.
relievo_module(device SOURCES ${sources} ${cuda_sources}
  PUBLIC relievo::mvs
  PRIVATE ${CUDA_cudart_static_LIBRARY} ${CMAKE_DL_LIBS} rt)
set_target_properties(relievo_device PROPERTIES CUDA_RUNTIME_LIBRARY None DISABLE_PRECOMPILE_HEADERS ON)
target_include_directories(relievo_device SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(relievo_device PRIVATE EIGEN_NO_CUDA)
target_compile_options(relievo_device PRIVATE
  $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda --expt-relaxed-constexpr -Werror=cross-execution-space-call>)
if(RELIEVO_FORBID_SPILLS)
  target_compile_options(relievo_device PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=-warn-spills,-Werror>)
endif()
# Without fused multiply-adds, the fitted planes equal the CPU's exactly.
set_source_files_properties(cuda/pair.cu PROPERTIES COMPILE_OPTIONS -fmad=false)
set_source_files_properties(cuda/sweep.cu cuda/patches.cu PROPERTIES COMPILE_OPTIONS --use_fast_math)
