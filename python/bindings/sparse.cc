#include "pipeline/in_memory/sparse.h"

#include "python/bindings/module.h"

namespace relievo {
namespace {

using FeatureArrays = std::pair<RecordArray<FeatureKeypoint>, RecordArray<FeatureDescriptor>>;

std::vector<FeatureSpans> ToFeatureSpans(const std::vector<FeatureArrays>& features) {
  std::vector<FeatureSpans> spans(features.size());
  std::ranges::transform(features, spans.begin(), [](const FeatureArrays& arrays) {
    return FeatureSpans{ToSpan<FeatureKeypoint>(arrays.first),
                        ToSpan<FeatureDescriptor>(arrays.second)};
  });
  return spans;
}

auto ExtractFeatureArrays(const Call& call, const std::vector<InputImage>& images) {
  std::vector<std::pair<ByteArray, ByteArray>> arrays;
  arrays.reserve(images.size());
  for (ImageFeatures& features :
       call.Run([&](const StageCall& stage) { return ExtractImageFeatures(images, stage); })) {
    arrays.emplace_back(MoveToArray(std::move(features.keypoints)),
                        MoveToArray(std::move(features.descriptors)));
  }
  return arrays;
}

ByteArray MatchDescriptorArrays(const Call& call, const RecordArray<FeatureDescriptor>& array1,
                                const RecordArray<FeatureDescriptor>& array2) {
  return MoveToArray(call.Run([&](const StageCall&) {
    return MatchDescriptors(ToSpan<FeatureDescriptor>(array1), ToSpan<FeatureDescriptor>(array2));
  }));
}

auto MatchFeatureArrays(const Call& call, const std::vector<InputImage>& images,
                        const std::vector<FeatureArrays>& features) {
  std::vector<PairMatches> all_matches = call.Run([&](const StageCall& stage) {
    return MatchImagePairs(images, ToFeatureSpans(features), stage);
  });
  std::vector<std::pair<ImagePair, ByteArray>> arrays;
  arrays.reserve(all_matches.size());
  for (auto& [pair, matches] : all_matches)
    arrays.emplace_back(pair, MoveToArray(std::move(matches)));
  return arrays;
}

GeoreferencedModel EstimateCamerasFromArrays(
    const Call& call, const std::vector<InputImage>& images,
    const std::vector<FeatureArrays>& features,
    const std::vector<std::pair<ImagePair, RecordArray<FeatureMatch>>>& match_arrays) {
  std::vector<PairMatches> matches;
  matches.reserve(match_arrays.size());
  for (const auto& [pair, array] : match_arrays)
    matches.emplace_back(pair, ToVector<FeatureMatch>(array));
  return call.Run([&](const StageCall& stage) {
    return EstimateCameras(images, ToFeatureSpans(features), std::move(matches), stage);
  });
}

}  // namespace

void DefineSparseBindings(nb::module_& module) {
  module.attr("MAX_FEATURE_COUNT") = kMaxFeatureCount;
  module.attr("DESCRIPTOR_NORM") = kFeatureDescriptorNorm;
  module.def("extract_features", ExtractFeatureArrays);
  module.def("match_descriptors", MatchDescriptorArrays);
  module.def("match_images", MatchFeatureArrays);
  module.def("estimate_cameras", EstimateCamerasFromArrays);
}

}  // namespace relievo
