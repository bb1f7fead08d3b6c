find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(nanobind_DIR ${nanobind_ROOT})  # Not cached, since each pip build has a new environment.
find_package(nanobind 3.1 CONFIG REQUIRED)

# nanobind's split mode gives one module for Python 3.11 and later; otherwise the stable ABI would
# start at 3.12, which Debian 12 lacks.
file(GLOB sources CONFIGURE_DEPENDS bindings/*.cc)
nanobind_add_module(relievo-python ${sources} BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11
                    BACKEND_PYPI nanobind_backend NB_DOMAIN relievo
                    NOMINSIZE PROTECT_STACK NB_SUPPRESS_WARNINGS)
set(package_directory ${CMAKE_CURRENT_BINARY_DIR}/relievo)
set_target_properties(relievo-python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH $ORIGIN/lib
                                                LIBRARY_OUTPUT_DIRECTORY ${package_directory})
target_compile_definitions(relievo-python PRIVATE RELIEVO_VERSION="${PROJECT_VERSION}")
target_include_directories(relievo-python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(relievo-python PRIVATE relievo::pipeline relievo::nn relievo::sfm)
relievo_use_system_runtime(relievo-python)
relievo_reuse_precompiled_header(relievo-python relievo-pch)
relievo_group_sources(relievo-python)

# With these links, the package can be imported from the build tree.
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/relievo
     relievo/*.py relievo/*.pyi relievo/py.typed relievo/*/__init__.py)
list(TRANSFORM package_files REPLACE "/__init__\\.py$" "")  # A subpackage is linked as a whole.
file(MAKE_DIRECTORY ${package_directory}/lib)
file(CREATE_LINK ${runtime_directory}/inference ${package_directory}/lib/inference SYMBOLIC)
foreach(name IN LISTS package_files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/relievo/${name} ${package_directory}/${name} SYMBOLIC)
endforeach()

# The wheel's files, apart from the Python sources. PROJ finds ../share/proj from its library.
if(NOT SKBUILD)
  return()
endif()
set(wheel_only COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS relievo-python LIBRARY DESTINATION relievo ${wheel_only})
file(RELATIVE_PATH scripts_directory ${SKBUILD_PLATLIB_DIR} ${SKBUILD_SCRIPTS_DIR})
install(PROGRAMS scripts/relievo DESTINATION ${scripts_directory} ${wheel_only})
install(TARGETS relievo RUNTIME DESTINATION relievo/bin ${wheel_only})
pkg_get_variable(proj_data_directory proj datadir)
install(DIRECTORY ${proj_data_directory}/ DESTINATION relievo/share/proj ${wheel_only})
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${Python_EXECUTABLE}]]
                [[${CMAKE_CURRENT_SOURCE_DIR}/bundle_libraries.py]] [[${SKBUILD_PLATLIB_DIR}/relievo]])"
        ${wheel_only})
