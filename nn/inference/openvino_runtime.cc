#include "nn/inference/openvino_runtime.h"

#include <dlfcn.h>

#include "relievo/core/error.h"
#include "relievo/core/text.h"
#include "relievo/nn/onnx_model.h"

namespace relievo {
namespace {

OpenVinoRuntime LoadOpenVinoRuntime() {
  const std::string path = FindInferenceFile(RELIEVO_OPENVINO_LIBRARY);
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw Error("cannot load OpenVINO: {}", dlerror());
  const auto load_function = [&]<typename Function>(const char* name, Function& function) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr) throw Error("{} has no function {}", path, name);
  };
  OpenVinoRuntime runtime;
#define RELIEVO_LOAD_FUNCTION(name) load_function(#name, runtime.name);
  RELIEVO_OPENVINO_FUNCTIONS(RELIEVO_LOAD_FUNCTION)
#undef RELIEVO_LOAD_FUNCTION
  runtime.ov_util_set_log_callback([](const char* /*message*/) {});
  if (runtime.ov_core_create(&runtime.core) != OK)
    throw Error("cannot initialize OpenVINO from {}: {}", path, runtime.GetErrorMessage());
  return runtime;
}

}  // namespace

std::string OpenVinoRuntime::GetErrorMessage() const {
  constexpr size_t kMaxLength = 300;
  const char* message = ov_get_last_err_msg();
  std::vector<std::string_view> lines = SplitFields(message != nullptr ? message : "", "\n");
  std::erase_if(lines,
                [](std::string_view line) { return line.empty() || line.contains(" src/"); });
  return JoinValues(lines, " ").substr(0, kMaxLength);
}

const OpenVinoRuntime& GetOpenVinoRuntime() {
  static const OpenVinoRuntime runtime = LoadOpenVinoRuntime();
  return runtime;
}

}  // namespace relievo
