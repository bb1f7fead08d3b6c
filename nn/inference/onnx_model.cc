#include "relievo/nn/onnx_model.h"

#include <tbb/task_arena.h>

#include <list>
#include <mutex>
#include <ranges>

#include "nn/inference/openvino_runtime.h"
#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/core/text.h"

namespace relievo {

using TensorShape = std::vector<int64_t>;

struct InferenceConfig {
  std::vector<TensorShape> input_shapes;  // Empty for dynamic shapes.
  int thread_count;
  bool operator==(const InferenceConfig&) const = default;
};

// A compiled model with its working memory, for one call at a time.
struct InferenceSession {
  InferenceConfig config;
  OpenVinoHandle<ov_compiled_model_t> compiled_model;
  OpenVinoHandle<ov_infer_request_t> request;
};

namespace {

std::string FormatShape(const TensorShape& shape) {
  return std::format("[{}]", JoinValues(shape, ", "));
}

}  // namespace

struct OnnxModel::Impl {
  void CheckStatus(ov_status_e status, std::string_view failure = "failed to run") const {
    if (status != OK) throw Error("{} {}: {}", name, failure, runtime.GetErrorMessage());
  }

  OpenVinoHandle<ov_model_t> ParseModel() const {
    OpenVinoHandle<ov_model_t> model(nullptr, runtime.ov_model_free);
    CheckStatus(runtime.ov_core_read_model_from_memory_buffer(
                    runtime.core, bytes.data(), bytes.size(), nullptr, std::out_ptr(model)),
                "is not a supported ONNX model");
    return model;
  }

  void CheckSignature(const ov_model_t& model) const {
    const auto check_ports = [&](std::string_view kind, const std::vector<std::string>& port_names,
                                 auto find_port) {
      for (const std::string& port_name : port_names) {
        OpenVinoHandle<ov_output_const_port_t> port(nullptr, runtime.ov_output_const_port_free);
        ov_element_type_e type = DYNAMIC;
        if (find_port(&model, port_name.c_str(), std::out_ptr(port)) == OK)
          CheckStatus(runtime.ov_port_get_element_type(port.get(), &type));
        if (type != F32) {
          throw Error("{} has no float32 {} named '{}'; the expected {}s are {}", name, kind,
                      port_name, kind, JoinValues(port_names, ", "));
        }
      }
    };
    check_ports("input", signature.input_names, runtime.ov_model_const_input_by_name);
    check_ports("output", signature.output_names, runtime.ov_model_const_output_by_name);
    size_t input_count = 0;
    CheckStatus(runtime.ov_model_inputs_size(&model, &input_count));
    if (input_count != signature.input_names.size()) {
      throw Error("{} has {} inputs; the expected inputs are {}", name, input_count,
                  JoinValues(signature.input_names, ", "));
    }
  }

  void ReshapeModel(const ov_model_t& model, const std::vector<TensorShape>& shapes) const {
    std::list<std::vector<ov_dimension_t>> dimensions;
    std::vector<ov_partial_shape_t> partial_shapes;
    std::vector<const char*> names;
    std::vector<std::string> descriptions;
    for (const auto& [input_name, shape] : std::views::zip(signature.input_names, shapes)) {
      dimensions.emplace_back();
      for (const int64_t size : shape) dimensions.back().push_back({size, size});
      partial_shapes.push_back({{std::ssize(shape), std::ssize(shape)}, dimensions.back().data()});
      names.push_back(input_name.c_str());
      descriptions.push_back(input_name + " " + FormatShape(shape));
    }
    CheckStatus(runtime.ov_model_reshape(&model, names.data(), partial_shapes.data(), names.size()),
                "does not accept the inputs " + JoinValues(descriptions, ", "));
  }

  InferenceSession CompileSession(const ov_model_t& model, InferenceConfig config) const {
    if (!config.input_shapes.empty()) ReshapeModel(model, config.input_shapes);
    // Without streams, OpenVINO uses only the calling thread. Its default precision may be
    // bfloat16.
    const std::string thread_count = std::to_string(config.thread_count);
    const std::array<ov_property_t, 5> properties = {
        {{"NUM_STREAMS", config.thread_count > 1 ? "1" : "0"},
         {"INFERENCE_NUM_THREADS", thread_count.c_str()},
         {"ENABLE_HYPER_THREADING", "YES"},
         {"ENABLE_CPU_PINNING", "NO"},
         {"INFERENCE_PRECISION_HINT", "f32"}}};
    InferenceSession session{std::move(config),
                             {nullptr, runtime.ov_compiled_model_free},
                             {nullptr, runtime.ov_infer_request_free}};
    CheckStatus(runtime.ov_core_compile_model_props(runtime.core, &model, "CPU", properties.size(),
                                                    properties.data(),
                                                    std::out_ptr(session.compiled_model)),
                "failed to compile");
    CheckStatus(runtime.ov_compiled_model_create_infer_request(session.compiled_model.get(),
                                                               std::out_ptr(session.request)));
    return session;
  }

  InferenceSession AcquireSession(InferenceConfig config) {
    std::unique_lock lock(mutex);
    const auto match = std::ranges::find(idle_sessions, config, &InferenceSession::config);
    if (match != idle_sessions.end()) {
      InferenceSession session = std::move(*match);
      idle_sessions.erase(match);
      return session;
    }
    // The number of sessions, and thus the memory, is bounded by the number of concurrent calls.
    if (!idle_sessions.empty()) idle_sessions.pop_front();
    const OpenVinoHandle<ov_model_t> model = std::move(unused_model);
    lock.unlock();
    return CompileSession(model ? *model : *ParseModel(), std::move(config));
  }

  void SetInput(ov_infer_request_t& request, const std::string& input_name,
                TensorView input) const {
    OpenVinoHandle<ov_tensor_t> tensor(nullptr, runtime.ov_tensor_free);
    CheckStatus(runtime.ov_tensor_create_from_host_ptr(
        F32, {std::ssize(input.shape), input.shape.data()}, const_cast<float*>(input.values),
        std::out_ptr(tensor)));
    CheckStatus(runtime.ov_infer_request_set_tensor(&request, input_name.c_str(), tensor.get()),
                "does not accept the shape of an input");
  }

  Image<float> CopyOutput(const ov_infer_request_t& request, const std::string& output_name,
                          const TensorShape& expected_shape) const {
    OpenVinoHandle<ov_tensor_t> tensor(nullptr, runtime.ov_tensor_free);
    CheckStatus(
        runtime.ov_infer_request_get_tensor(&request, output_name.c_str(), std::out_ptr(tensor)));
    ov_shape_t tensor_shape{};
    CheckStatus(runtime.ov_tensor_get_shape(tensor.get(), &tensor_shape));
    const TensorShape shape(tensor_shape.dims, tensor_shape.dims + tensor_shape.rank);
    runtime.ov_shape_free(&tensor_shape);
    if (shape != expected_shape) {
      throw Error("the output '{}' of {} has the shape {}, but {} is expected", output_name, name,
                  FormatShape(shape), FormatShape(expected_shape));
    }
    void* values = nullptr;
    CheckStatus(runtime.ov_tensor_data(tensor.get(), &values));
    Image<float> image(static_cast<int>(shape[3]), static_cast<int>(shape[2]));
    std::copy_n(static_cast<const float*>(values), image.size(), image.begin());
    return image;
  }

  std::vector<Image<float>> Run(std::span<const TensorView> inputs) {
    // OpenVINO's threads do not survive a fork.
    InferenceConfig config{.thread_count = getpid() == runtime.process_id
                                               ? tbb::this_task_arena::max_concurrency()
                                               : 1};
    if (shape_mode == ShapeMode::kStatic)
      config.input_shapes.assign_range(inputs | std::views::transform(&TensorView::shape));
    InferenceSession session = AcquireSession(std::move(config));
    for (const auto& [input_name, input] : std::views::zip(signature.input_names, inputs))
      SetInput(*session.request, input_name, input);
    CheckStatus(runtime.ov_infer_request_infer(session.request.get()));
    const TensorShape output_shape = {1, 1, inputs[0].shape[2], inputs[0].shape[3]};
    std::vector<Image<float>> outputs(signature.output_names.size());
    for (size_t i = 0; i < outputs.size(); ++i)
      outputs[i] = CopyOutput(*session.request, signature.output_names[i], output_shape);
    const std::scoped_lock lock(mutex);
    idle_sessions.push_back(std::move(session));
    return outputs;
  }

  std::string bytes;
  std::string name;
  ModelSignature signature;
  ShapeMode shape_mode;
  const OpenVinoRuntime& runtime = GetOpenVinoRuntime();

  std::mutex mutex;  // Guards the members below.
  // Parsed for `CheckSignature`. Reshaping modifies a model, so later sessions parse their own.
  OpenVinoHandle<ov_model_t> unused_model = ParseModel();
  std::list<InferenceSession> idle_sessions;  // The least recently used comes first.
};

OnnxModel::OnnxModel(std::string bytes, std::string name, ModelSignature signature,
                     ShapeMode shape_mode)
    : impl_(new Impl{std::move(bytes), std::move(name), std::move(signature), shape_mode}) {
  impl_->CheckSignature(*impl_->unused_model);
}

OnnxModel::~OnnxModel() = default;

std::vector<Image<float>> OnnxModel::Run(std::span<const TensorView> inputs) const {
  if (inputs.size() != impl_->signature.input_names.size() || inputs.empty() ||
      inputs[0].shape.size() != 4) {
    throw Error("{} needs {} inputs, of which the first has 4 axes", impl_->name,
                impl_->signature.input_names.size());
  }
  std::vector<Image<float>> outputs;
  // This isolates OpenVINO's parallel loops from the tasks of an enclosing loop.
  ParallelFor(1, [&](int /*index*/) { outputs = impl_->Run(inputs); });
  return outputs;
}

}  // namespace relievo
