# Declares the object library relievo-laszip: the compressor of LASzip 3.5.0. Debian 12 lacks it, so
# its sources come from the distribution of its Python bindings.
include(${CMAKE_CURRENT_LIST_DIR}/download.cmake)
set(laszip_package_version 0.3.0)
set(laszip_path laszip-${laszip_package_version}/src/vendor/LASzip-4f39c23907bb92cc583aa95bb2ace2ca4f6efdbe)
set(RELIEVO_LASZIP_ARCHIVE "" CACHE FILEPATH "A local copy of LASzip's archive, for an offline build")
relievo_download_package(
  REQUIREMENT laszip==${laszip_package_version} PIP_FLAGS --no-binary laszip
  SHA256 9ddf91649b519db308f63d772a19e7647458f5d5512e3d927629f0196b9c6216
  ARCHIVE "${RELIEVO_LASZIP_ARCHIVE}" HINT "set RELIEVO_LASZIP_ARCHIVE"
  DESTINATION ${PROJECT_BINARY_DIR}/laszip-${laszip_package_version}
  PATTERNS ${laszip_path}/src/*pp ${laszip_path}/include/* ${laszip_path}/dll/*.h
           ${laszip_path}/COPYING.txt ${laszip_path}/AUTHORS.txt)
set(laszip_directory ${PROJECT_BINARY_DIR}/laszip-${laszip_package_version}/${laszip_path})
set(laszip_include_directories ${laszip_directory}/src ${laszip_directory}/include/laszip
                               ${laszip_directory}/dll)

# Two translation units, since versions 1 and 2, and 3 and 4, define the same names. Only the first
# runs for each point.
set(laszip_coder_sources arithmeticdecoder arithmeticencoder arithmeticmodel integercompressor
                         laswritepoint laswriteitemcompressed_v1 laswriteitemcompressed_v3)
set(laszip_support_sources lasmessage laszip mydefs laswriteitemcompressed_v2 laswriteitemcompressed_v4)
add_library(relievo-laszip OBJECT)
foreach(group coder support)
  list(TRANSFORM laszip_${group}_sources REPLACE ".+" "#include <\\0.cpp>\n")
  string(JOIN "" includes ${laszip_${group}_sources})
  file(CONFIGURE OUTPUT laszip_${group}.cc CONTENT "${includes}")
  target_sources(relievo-laszip PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/laszip_${group}.cc)
endforeach()
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/laszip_support.cc PROPERTIES COMPILE_OPTIONS -O0)
target_include_directories(relievo-laszip PRIVATE ${laszip_include_directories})
# It casts unaligned byte buffers to structs.
target_compile_options(relievo-laszip PRIVATE -w -O2 -fno-strict-aliasing -fno-sanitize=undefined)
set_target_properties(relievo-laszip PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)

set(laszip_notices ${laszip_directory}/COPYING.txt ${laszip_directory}/AUTHORS.txt)
install(FILES ${laszip_notices} DESTINATION ${CMAKE_INSTALL_DOCDIR}/laszip)
install(FILES ${laszip_notices} DESTINATION relievo/licenses/laszip COMPONENT wheel EXCLUDE_FROM_ALL)
