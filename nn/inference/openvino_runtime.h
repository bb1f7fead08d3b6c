#pragma once

#include <openvino/c/openvino.h>
#include <unistd.h>

#include <memory>
#include <string>

namespace relievo {

#define RELIEVO_OPENVINO_FUNCTIONS(X)       \
  X(ov_compiled_model_create_infer_request) \
  X(ov_compiled_model_free)                 \
  X(ov_core_compile_model_props)            \
  X(ov_core_create)                         \
  X(ov_core_read_model_from_memory_buffer)  \
  X(ov_get_last_err_msg)                    \
  X(ov_infer_request_free)                  \
  X(ov_infer_request_get_tensor)            \
  X(ov_infer_request_infer)                 \
  X(ov_infer_request_set_tensor)            \
  X(ov_model_const_input_by_name)           \
  X(ov_model_const_output_by_name)          \
  X(ov_model_free)                          \
  X(ov_model_inputs_size)                   \
  X(ov_model_reshape)                       \
  X(ov_output_const_port_free)              \
  X(ov_port_get_element_type)               \
  X(ov_shape_free)                          \
  X(ov_tensor_create_from_host_ptr)         \
  X(ov_tensor_data)                         \
  X(ov_tensor_free)                         \
  X(ov_tensor_get_shape)                    \
  X(ov_util_set_log_callback)

// OpenVINO's C API. It is not linked, since loading it would slow the start of every command.
struct OpenVinoRuntime {
  // Returns the message of the last failure, without the source locations.
  std::string GetErrorMessage() const;

  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define RELIEVO_DECLARE_FUNCTION(name) decltype(&::name) name = nullptr;
  RELIEVO_OPENVINO_FUNCTIONS(RELIEVO_DECLARE_FUNCTION)
#undef RELIEVO_DECLARE_FUNCTION
  ov_core_t* core = nullptr;
  pid_t process_id = getpid();  // Of the process that loaded it.
};

// Loads the runtime on the first call, and never unloads it. Throws if it cannot be loaded.
const OpenVinoRuntime& GetOpenVinoRuntime();

template <typename T>
using OpenVinoHandle = std::unique_ptr<T, void (*)(T*)>;

}  // namespace relievo
