pkg_check_modules(httplib REQUIRED QUIET IMPORTED_TARGET cpp-httplib)
include(assets.cmake)

file(GLOB_RECURSE page_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/web
     web/*.css web/*.html web/*.js web/*.svg)
relievo_write_viewer_assets(${CMAKE_CURRENT_BINARY_DIR}/assets.cc ${page_files})

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(relievo-viewer OBJECT ${sources})
target_include_directories(relievo-viewer PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(relievo-viewer PRIVATE relievo::pipeline relievo::sfm PkgConfig::httplib
                                             nlohmann_json::nlohmann_json)
# The libraries do the computation, and the JSON templates are slow to optimize. GCC rejects the
# precompiled header at this level.
target_compile_options(relievo-viewer PRIVATE -O1)
relievo_group_sources(relievo-viewer)
# Added after the grouping, so that a change of the page recompiles only this file.
target_sources(relievo-viewer PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cc)
