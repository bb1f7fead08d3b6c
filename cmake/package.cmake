include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/relievo)
write_basic_package_version_file(relievo-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT relievo NAMESPACE relievo:: FILE relievo-targets.cmake DESTINATION ${package_dir})
install(FILES cmake/relievo-config.cmake cmake/dependencies.cmake
              ${PROJECT_BINARY_DIR}/relievo-config-version.cmake
        DESTINATION ${package_dir})
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
