file(GLOB sources CONFIGURE_DEPENDS src/*.cc inference/*.cc)
if(RELIEVO_OPENVINO)
  include(${PROJECT_SOURCE_DIR}/cmake/openvino.cmake)
  list(FILTER sources EXCLUDE REGEX "/no_openvino\\.cc$")
else()
  list(FILTER sources EXCLUDE REGEX "/(onnx_model|openvino_runtime)\\.cc$")
endif()
relievo_module(nn SOURCES ${sources}
  PUBLIC relievo::core
  PRIVATE hwy::hwy relievo_dnnl gomp ${CMAKE_DL_LIBS})

# `FindInferenceFile` looks for the models and the runtime below each directory of the run path.
set(inference_directory lib/relievo/inference)
target_link_options(relievo_nn INTERFACE $<INSTALL_INTERFACE:LINKER:-rpath,$<INSTALL_PREFIX>/lib/relievo>)
file(GLOB models CONFIGURE_DEPENDS weights/*.onnx)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${inference_directory})
foreach(path IN LISTS models openvino_libraries)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${PROJECT_BINARY_DIR}/${inference_directory}/${name} SYMBOLIC)
endforeach()
install(FILES ${models} ${openvino_libraries} DESTINATION ${inference_directory})
install(FILES ${models} ${openvino_libraries} DESTINATION relievo/lib/inference
        COMPONENT wheel EXCLUDE_FROM_ALL)

if(RELIEVO_OPENVINO)
  target_include_directories(relievo_nn SYSTEM PRIVATE ${openvino_include_directory})
  target_compile_definitions(relievo_nn PRIVATE
    RELIEVO_OPENVINO_LIBRARY="libopenvino_c.so.${openvino_soversion}")
  install(DIRECTORY ${openvino_license_directory}/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/openvino)
  install(DIRECTORY ${openvino_license_directory}/ DESTINATION relievo/licenses/openvino
          COMPONENT wheel EXCLUDE_FROM_ALL)
endif()
