#include "pipeline/in_memory/sparse.h"

#include <numeric>
#include <ranges>

#include "pipeline/input/survey_checks.h"
#include "pipeline/stages/gravity.h"
#include "pipeline/stages/model_rotation.h"
#include "pipeline/stages/sparse_stages.h"
#include "relievo/core/error.h"
#include "relievo/core/mirrored_cameras.h"
#include "relievo/core/text.h"
#include "relievo/sfm/mirror_detection.h"
#include "relievo/sfm/model_selection.h"
#include "relievo/sfm/registration_diagnostics.h"

namespace relievo {
namespace {

// The caller's images and features, in the capture order of a view graph.
struct OrderedImages {
  OrderedImages(std::span<const InputImage> input_images,
                std::span<const FeatureSpans> input_features, const StageCall& call)
      : inputs{.images = {std::from_range, input_images}}, input_indices(input_images.size()) {
    ReadInputPriors(call.options, call.progress, inputs);
    std::ranges::iota(input_indices, 0);
    std::ranges::stable_sort(input_indices, IsCapturedBefore,
                             [&](int index) -> const InputImage& { return inputs.images[index]; });
    for (const int input_index : input_indices) {
      images.push_back(inputs.images[input_index]);
      features.push_back(input_features[input_index]);
    }
    metadata = GetImageMetadata(images, inputs.camera_priors);
  }

  ImageFeatures CopyFeatures(int index) const {
    return {{std::from_range, features[index].keypoints},
            {std::from_range, features[index].descriptors}};
  }
  TwoViewGeometry VerifyPair(const PairMatches& matches) const {
    const auto [index1, index2] = matches.first;
    return VerifyMatches(features[index1].keypoints, features[index2].keypoints, matches.second);
  }

  InputSet inputs;  // In the caller's order.
  std::vector<int> input_indices;
  std::vector<InputImage> images;
  std::vector<FeatureSpans> features;
  std::vector<ImageMetadata> metadata;
};

ViewGraph BuildViewGraph(const OrderedImages& ordered, std::vector<PairMatches> matches,
                         const StageCall& call) {
  std::vector<int> ordered_indices(ordered.images.size());
  for (int index = 0; const int input_index : ordered.input_indices)
    ordered_indices[input_index] = index++;
  for (auto& [pair, pair_matches] : matches) {
    pair = {ordered_indices[pair.first], ordered_indices[pair.second]};
    if (pair.first < pair.second) continue;
    std::swap(pair.first, pair.second);
    for (FeatureMatch& match : pair_matches) std::swap(match.index1, match.index2);
  }
  ViewGraph view_graph = CreateViewGraph(ordered.metadata, [&](int index) {
    return std::vector(std::from_range, ordered.features[index].keypoints);
  });
  view_graph.rig_sensors = ordered.inputs.camera_priors.rig_sensors;
  std::vector<TwoViewGeometry> geometries = call.RunTasks(
      "verify", matches.size(), 0, [&](int i) { return ordered.VerifyPair(matches[i]); });
  for (size_t i = 0; i < matches.size(); ++i)
    AddTwoViewGeometry(matches[i].first, std::move(geometries[i]), view_graph);
  return view_graph;
}

// The caller owns the features and matches, so they cannot be corrected here.
void CheckNoImageIsMirrored(const OrderedImages& ordered, const ViewGraph& view_graph) {
  if (std::ranges::any_of(ordered.features, [](const FeatureSpans& features) {
        return features.descriptors.size() != features.keypoints.size();
      }))
    return;
  std::vector<bool> is_mirrored(ordered.images.size());
  std::ranges::transform(ordered.images, is_mirrored.begin(), &InputImage::is_mirrored);
  const std::vector<int> indices =
      SelectImagesToFlip(FindParityEdges(view_graph, *CreateNearestNeighborMatcher(),
                                         [&](int index) { return ordered.CopyFeatures(index); }),
                         is_mirrored);
  if (indices.empty()) return;
  std::vector<std::string> names(indices.size());
  std::ranges::transform(indices, names.begin(), [&](int i) { return ordered.images[i].name; });
  throw Error("these images are mirrored relative to the others; flip them horizontally: {}",
              SummarizeNames(names));
}

MappedModel MapLargestModel(const OrderedImages& ordered, const ViewGraph& view_graph,
                            Progress& progress) {
  MapperResult result = RunGlobalMapper(view_graph, progress);
  if (result.models.empty()) throw Error("{}", DiagnoseMappingFailure(view_graph, result));
  if (ShouldRunFallbackMapper(view_graph, result)) {
    progress.LogWarning(std::format(
        "the model may be wrong or incomplete: it has {} of {} images, and agrees with {:.0f}% of "
        "their matches",
        result.models[0].model.images.size(), ordered.images.size(),
        100 * result.models[0].validation.epipolar_inlier_ratio));
  }
  RescaleToFullResolution(ordered.metadata, result.models[0].model);
  ReportUnregisteredImages(ordered.images, DiagnoseUnregisteredImages(view_graph, result),
                           progress);
  return std::move(result.models[0]);
}

// Returns `process(image, pixels)` for each image, decoded at `ComputeFeatureImageSize`.
auto ProcessFeatureImages(std::string_view label, std::span<const InputImage> images,
                          size_t bytes_per_pixel, const StageCall& call, const auto& process) {
  size_t bytes_per_task = 0;
  for (const InputImage& image : images) {
    bytes_per_task = std::max(
        bytes_per_task,
        EstimateDecodingBytes(image, ComputeFeatureImageSize(image.size), bytes_per_pixel));
  }
  return call.RunTasks(label, images.size(), bytes_per_task, [&](int i) {
    return process(images[i], DecodeImage(images[i], ComputeFeatureImageSize(images[i].size)));
  });
}

GravityEstimate EstimateModelGravity(const InputSet& inputs, const SparseModel& model,
                                     const StageCall& call) {
  GravityCuesByImageId cues = CollectTaggedCues(inputs, model);
  const std::vector<InputImage> images = SelectAnalyzedImages(inputs.images, model);
  std::vector<AppearanceCues> appearances = ProcessFeatureImages(
      "gravity", images, 0, call,
      [](const InputImage&, const ColorImage& pixels) { return DetectAppearanceCues(pixels); });
  const auto image_id_by_name = model.GetImageIdsByName();
  for (size_t i = 0; i < images.size(); ++i)
    cues.at(image_id_by_name.at(images[i].name)).appearance = std::move(appearances[i]);
  return EstimateGravity(model, cues, call.options.georeference.view_direction);
}

}  // namespace

std::vector<ImageFeatures> ExtractImageFeatures(std::span<const InputImage> images,
                                                const StageCall& call) {
  const std::unique_ptr<FeatureExtractor> extractor = CreateSiftExtractor();
  return ProcessFeatureImages("features", images, extractor->EstimateBytesPerPixel(), call,
                              std::bind_front(ExtractUnmaskedFeatures, std::cref(*extractor)));
}

std::vector<PairMatches> MatchImagePairs(std::span<const InputImage> images,
                                         std::span<const FeatureSpans> features,
                                         const StageCall& call) {
  const OrderedImages ordered(images, features, call);
  PairGenerator pair_generator = CreatePairGenerator(
      ordered.metadata, [&](int index) { return ordered.CopyFeatures(index).descriptors; });
  std::vector<PairMatches> all_matches;
  for (std::vector<ImagePair> pairs; !(pairs = pair_generator.GenerateNextPairs()).empty();) {
    std::vector<size_t> inlier_counts(pairs.size());
    std::vector<PairMatches> matches = call.RunTasks("matching", pairs.size(), 0, [&](int i) {
      const auto [index1, index2] = pairs[i];
      PairMatches result{pairs[i], MatchDescriptors(ordered.features[index1].descriptors,
                                                    ordered.features[index2].descriptors)};
      // Exhaustive matching has no later round that would depend on the inliers.
      if (images.size() > kMaxExhaustiveImageCount)
        inlier_counts[i] = ordered.VerifyPair(result).inlier_matches.size();
      result.first = {ordered.input_indices[index1], ordered.input_indices[index2]};
      return result;
    });
    for (size_t i = 0; i < pairs.size(); ++i)
      pair_generator.RecordInlierCount(pairs[i], inlier_counts[i]);
    all_matches.append_range(matches | std::views::as_rvalue);
  }
  return all_matches;
}

GeoreferencedModel EstimateCameras(std::span<const InputImage> images,
                                   std::span<const FeatureSpans> features,
                                   std::vector<PairMatches> matches, const StageCall& call) {
  const OrderedImages ordered(images, features, call);
  ValidateSurveyInputs(ordered.inputs, call.options, call.progress);
  const ViewGraph view_graph = BuildViewGraph(ordered, std::move(matches), call);
  CheckNoImageIsMirrored(ordered, view_graph);
  MappedModel mapped = MapLargestModel(ordered, view_graph, call.progress);
  SparseModel& model = mapped.model;
  const GravityEstimate gravity = EstimateModelGravity(ordered.inputs, model, call);
  AlignToGravity(gravity.up_in_model, mapped.is_scale_metric && !model.rigs.empty(), model);
  Georeference georeference = GeoreferenceEstimatedPoses(
      ordered.inputs, call.options, gravity, GeoreferenceModel,
      CreateInMemoryTargetTaskRunner(call), call.progress, model, mapped.uncertainty);
  ApplyRotationOptions(call.options, call.progress, model, georeference);
  return {EncodeMirroredCameras(std::move(model), ListMirroredImageNames(images)),
          std::move(georeference)};
}

}  // namespace relievo
