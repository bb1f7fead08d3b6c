find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)

add_subdirectory(viewer)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(relievo ${cli_sources})
target_compile_definitions(relievo PRIVATE RELIEVO_VERSION="${PROJECT_VERSION}")
target_include_directories(relievo PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(relievo PRIVATE relievo-viewer relievo::pipeline relievo::sfm CLI11::CLI11
                                      tomlplusplus::tomlplusplus)
# The command line only parses arguments, and CLI11 is slow to optimize.
target_compile_options(relievo PRIVATE -O1)
relievo_group_sources(relievo)
relievo_use_system_runtime(relievo)
install(TARGETS relievo)

add_custom_command(OUTPUT relievo.1 relievo.bash DEPENDS relievo
  COMMAND relievo manual-page > relievo.1
  COMMAND relievo bash-completion > relievo.bash)
add_custom_target(relievo-manual ALL DEPENDS relievo.1 relievo.bash)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/relievo.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/relievo.bash RENAME relievo
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES workflow/Snakefile DESTINATION ${CMAKE_INSTALL_DATADIR}/relievo)

file(GLOB lab_sources CONFIGURE_DEPENDS lab/*.cc)
add_executable(relievo-lab ${lab_sources})
target_include_directories(relievo-lab PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(relievo-lab PRIVATE relievo::pipeline relievo::nn relievo::mvs CLI11::CLI11)
relievo_reuse_precompiled_header(relievo-lab relievo-pch)
relievo_group_sources(relievo-lab)
