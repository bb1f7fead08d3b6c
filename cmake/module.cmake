# Parsing Eigen and the standard library would otherwise take much of the compile time.
add_library(relievo-pch OBJECT ${CMAKE_CURRENT_LIST_DIR}/precompiled.cc)
target_link_libraries(relievo-pch PRIVATE Eigen3::Eigen)
target_precompile_headers(relievo-pch PRIVATE ${CMAKE_CURRENT_LIST_DIR}/precompiled.h)

# Compiles `target` with the precompiled header of the target `provider`.
function(relievo_reuse_precompiled_header target provider)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${provider})
  endif()
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    target_compile_options(${target} PRIVATE -fPIC)  # GCC rejects the header under -fPIE.
  endif()
endfunction()

# Compiles the sources of `target` as a unity build, one translation unit per directory, so that
# shared templates are instantiated once. File-local names must be unique within a target.
function(relievo_group_sources target)
  # Set for clang-tidy, whose single Highway target lets all sources share a translation unit.
  if(CMAKE_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    # Highway's foreach_target.h includes the source file once per instruction set.
    file(STRINGS ${source} dispatch_lines REGEX "include <hwy/foreach_target.h>")
    if(source MATCHES "([^/]+)/[^/]+\\.cc$" AND NOT dispatch_lines)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
    endif()
  endforeach()
endfunction()

# Declares the library relievo::NAME. By default it has all sources below the calling directory.
function(relievo_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  if(NOT arg_SOURCES)
    file(GLOB_RECURSE arg_SOURCES CONFIGURE_DEPENDS *.cc)
  endif()
  add_library(relievo_${name} STATIC ${arg_SOURCES})
  add_library(relievo::${name} ALIAS relievo_${name})
  set_target_properties(relievo_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(relievo_${name} PUBLIC cxx_std_23)
  target_include_directories(relievo_${name}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(relievo_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  relievo_reuse_precompiled_header(relievo_${name} relievo-pch)
  relievo_group_sources(relievo_${name})
  if(hwy::hwy IN_LIST arg_PRIVATE)
    # SSSE3 serves only processors from before 2011, which use the scalar code instead. The kernels
    # keep vectors in arrays, which Arm's sizeless SVE types forbid; NEON is used there.
    string(JOIN | disabled_targets HWY_SSSE3 HWY_SVE HWY_SVE2 HWY_SVE_256 HWY_SVE2_128
           ${RELIEVO_DISABLED_SIMD_TARGETS})
    target_compile_definitions(relievo_${name} PRIVATE HWY_WANT_AVX3_DL
      "HWY_DISABLED_TARGETS=(${disabled_targets})")
  endif()
  install(TARGETS relievo_${name} EXPORT relievo)
  install(DIRECTORY include/ TYPE INCLUDE)
endfunction()
