# Extracts the parts of OpenVINO that run ONNX models on the CPU from Intel's wheel.
include(${CMAKE_CURRENT_LIST_DIR}/download.cmake)
set(openvino_version 2026.5.1)
set(openvino_soversion 2651)
set(openvino_platform_x86_64 manylinux_2_28_x86_64)
set(openvino_sha256_x86_64 edbdf0c106b3bd6c303efb890994cb3c9e5d603c0b694aa4b5e18f7205ac99e6)
set(openvino_platform_aarch64 manylinux_2_35_aarch64)
set(openvino_sha256_aarch64 089ae7a6e2a0b934056e2ac89f447b667e07a328e9ba72a7671425794bbc9b4e)
set(RELIEVO_OPENVINO_WHEEL "" CACHE FILEPATH "A local copy of OpenVINO's wheel, for an offline build")

set(openvino_platform ${openvino_platform_${CMAKE_SYSTEM_PROCESSOR}})
if(NOT openvino_platform)
  message(FATAL_ERROR "OpenVINO has no wheel for ${CMAKE_SYSTEM_PROCESSOR}; set RELIEVO_OPENVINO=OFF")
endif()
set(openvino_directory ${PROJECT_BINARY_DIR}/openvino-${openvino_version})
# The wheel's oneTBB is omitted. OpenVINO runs on the system's, and thus shares our threads.
relievo_download_package(
  REQUIREMENT openvino==${openvino_version} SHA256 ${openvino_sha256_${CMAKE_SYSTEM_PROCESSOR}}
  PIP_FLAGS --only-binary :all: --python-version 3.11 --platform ${openvino_platform}
  ARCHIVE "${RELIEVO_OPENVINO_WHEEL}" HINT "set RELIEVO_OPENVINO_WHEEL or RELIEVO_OPENVINO=OFF"
  DESTINATION ${openvino_directory}
  PATTERNS openvino/include/openvino/c/* openvino/libs/libopenvino.so.* openvino/libs/libopenvino_c.so.*
           openvino/libs/*_cpu_plugin.so openvino/libs/libopenvino_onnx_frontend.so.* *.dist-info/licenses/*)
set(openvino_include_directory ${openvino_directory}/openvino/include)
set(openvino_license_directory ${openvino_directory}/openvino-${openvino_version}.dist-info/licenses)
file(GLOB openvino_libraries ${openvino_directory}/openvino/libs/*)
