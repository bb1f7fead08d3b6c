#include "relievo/pipeline/pair_matching.h"

#include <tbb/task_arena.h>

#include <map>
#include <mutex>

#include "pipeline/networks/model_file.h"
#include "pipeline/runtime/file_digests.h"
#include "relievo/core/error.h"
#include "relievo/nn/stereo_decision_network.h"
#include "relievo/nn/stereo_descriptor.h"
#include "relievo/stereo/pair_networks.h"

namespace relievo {
namespace {

// Returns the model that was last used in place of `model_name`, unless its file has changed.
InferenceFunction GetCachedModel(std::string_view model_name,
                                 const std::optional<Path>& weights_path,
                                 const ModelSignature& signature) {
  struct CachedModel {
    std::string file_status;
    InferenceFunction run;
  };
  static std::mutex mutex;
  // Never destroyed, since OpenVINO may be unloaded first.
  static auto& cache = *new std::map<std::string_view, CachedModel>;
  const Path path = FindModelFile(model_name, weights_path);
  const std::string file_status = HashFileStatus(path).digest();
  const std::scoped_lock lock(mutex);
  CachedModel& model = cache[model_name];
  if (model.file_status != file_status) model = {file_status, LoadModelFile(path, signature).run};
  return model.run;
}

void CheckNetworkMatcherOptions(const PairOptions& options) {
  const PairOptions defaults;
  for (const auto& [is_set, flag] :
       {std::pair{options.cost != defaults.cost, "--cost"},
        {options.engine.path_count != defaults.engine.path_count, "--paths"},
        {options.plane_prior.has_value(), "--prior"},
        {options.make_prior_surfaces != nullptr, "a prior from a file"},
        {options.should_use_right_view != defaults.should_use_right_view, "--right-view"},
        {options.should_filter != defaults.should_filter, "--filter"}}) {
    if (is_set) throw Error("{} does not apply to --method dispnet or gcnet", flag);
  }
}

}  // namespace

void CheckOptions(const StereoOptions& options) {
  const PairOptions& matcher = options.matcher;
  if (options.network) CheckNetworkMatcherOptions(matcher);
  if (options.weights_path && !options.network && options.refinement == Refinement::kNone)
    throw Error("--weights needs --method dispnet or gcnet, or --refine learned");
  const int path_count = matcher.engine.path_count;
  if (path_count != 4 && path_count != 8) throw Error("--paths: {} is not 4 or 8", path_count);
  if (path_count != 8 && UsesClassifier(matcher.engine.method))
    throw Error("--paths 4 needs --method sgm or graph-cut");
  if (matcher.max_disparity && matcher.min_disparity.value_or(0) > *matcher.max_disparity)
    throw Error("--max-disparity is below --min-disparity, which defaults to 0");
}

// The coefficients are measured. The cost volume's term is capped because it is split into strips.
size_t EstimatePairMemoryBytes(ImageSize size, const StereoOptions& options) {
  const size_t pixel_count = size_t{1} * size.width * size.height;
  const auto count_tile_pixels = [&](int padding_px, TileLimits limits) {
    const auto compute_max_length = [](int length_px, TileAxisLimits axis_limits) -> size_t {
      return std::min(RoundUpToMultiple(length_px, kNetworkAlignmentPx), axis_limits.max_size_px);
    };
    return compute_max_length(size.width + padding_px, limits.x) *
           compute_max_length(size.height, limits.y);
  };
  size_t byte_count = 44 * pixel_count;
  if (options.network) {
    const int min_disparity =
        options.matcher.min_disparity.value_or(options.matcher.max_disparity ? 0 : -size.width / 2);
    const int padding_px = -std::clamp(min_disparity, -size.width, 0);
    byte_count += 700 * count_tile_pixels(padding_px, kPairNetworkTileLimits);
  } else {
    byte_count += (options.matcher.cost == CostKind::kLearned ? 50 : 0) * pixel_count +
                  std::min<size_t>(100 * pixel_count, 300'000'000);
    if (options.matcher.engine.method == MatchingMethod::kGraphCut) byte_count += 11 * pixel_count;
    if (options.matcher.cost == CostKind::kLearnedAccurate) {
      // 64 terms per pixel of each image, and each thread's activations for one tile.
      const size_t activation_bytes = size_t{55'000'000} * tbb::this_task_arena::max_concurrency();
      byte_count += 128 * pixel_count + std::min(activation_bytes, 3000 * pixel_count);
    }
  }
  if (options.refinement == Refinement::kLearned)
    byte_count += 150 * count_tile_pixels(0, kRefinerTileLimits);
  if (options.network || options.refinement == Refinement::kLearned)
    byte_count += kInferenceRuntimeBytes;
  return byte_count;
}

DeviceType SelectPairDevice(DeviceType requested_device, const StereoOptions& options) {
  if (!options.network) return requested_device;
  if (requested_device == DeviceType::kCuda)
    throw Error("--method dispnet and gcnet run on the CPU only; use --device auto or cpu");
  return DeviceType::kCpu;
}

Disparities ComputeDisparities(StereoBackend& backend, const GrayImage& left,
                               const GrayImage& right, const StereoOptions& options) {
  CheckOptions(options);
  PairOptions matcher = options.matcher;
  matcher.describe = DescribeForStereo;
  if (matcher.cost == CostKind::kLearnedAccurate)
    matcher.decision_network = &GetStereoDecisionNetwork();
  Disparities result =
      options.network
          ? MatchPairByNetwork(
                left, right, matcher,
                GetCachedModel(options.network == PairNetwork::kGcNet ? "gcnet" : "dispnet",
                               options.weights_path, GetPairNetworkSignature()))
          : backend.MatchPair(left, right, matcher);
  if (options.refinement == Refinement::kNone) return result;
  return RefineDisparities(
      left, right, matcher, std::move(result),
      GetCachedModel("refiner", options.network ? std::nullopt : options.weights_path,
                     GetRefinerSignature()));
}

}  // namespace relievo
