#include <ranges>

#include "pipeline/stages/mirrored_images.h"
#include "pipeline/stages/sparse_stages.h"
#include "pipeline/stages/stages.h"
#include "relievo/sfm/feature_matcher.h"
#include "relievo/sfm/retrieval.h"

namespace relievo {
namespace {

void WriteTwoViewGeometry(const Path& path, const TwoViewGeometry& geometry) {
  WriteFile(path, [&](std::ostream& stream) {
    WriteVector(stream, geometry.inlier_matches);
    WriteValue(stream, geometry.fundamental_matrix);
    WriteValue(stream, geometry.is_planar_or_panoramic);
    WriteValue(stream, geometry.stationary_match_count);
    WriteVector(stream, geometry.outlier_matches);
  });
}

TwoViewGeometry ReadTwoViewGeometry(const Path& path) {
  BinaryReader reader(path);
  return {reader.ReadVector<FeatureMatch>(), reader.Read<Eigen::Matrix3d>(), reader.Read<bool>(),
          reader.Read<int>(), reader.ReadVector<FeatureMatch>()};
}

CacheKey GetMatcherKey() {
  return CacheKey(StageId::kMatching, "matches", 2)
      .Add(CreateNearestNeighborMatcher()->GetIdentity());
}

// Returns nullopt if other shards have pairs left to match.
std::optional<ViewGraph> MatchImages(const RunContext& context) {
  const Cache& cache = context.runner.cache();
  const std::unique_ptr<FeatureMatcher> matcher = CreateNearestNeighborMatcher();
  const std::vector<ImageMetadata> metadata =
      GetImageMetadata(context.feature_images, context.inputs.camera_priors);
  std::vector<CacheKey> feature_keys(metadata.size());
  std::ranges::transform(context.feature_images, feature_keys.begin(), GetFeaturesKey);
  const auto read_features = [&](int image_index) {
    return ReadFeatures(cache.GetPath(feature_keys[image_index]));
  };

  ViewGraph view_graph = CreateViewGraph(metadata, [&](int image_index) {
    return BinaryReader(cache.GetPath(feature_keys[image_index])).ReadVector<FeatureKeypoint>();
  });
  view_graph.rig_sensors = context.inputs.camera_priors.rig_sensors;
  PairGenerator pair_generator = CreatePairGenerator(
      metadata, [&](int image_index) { return read_features(image_index).descriptors; });
  for (std::vector<ImagePair> pairs; !(pairs = pair_generator.GenerateNextPairs()).empty();) {
    std::vector<CacheKey> keys(pairs.size(), GetMatcherKey());
    for (size_t i = 0; i < pairs.size(); ++i)
      keys[i].Add(feature_keys[pairs[i].first]).Add(feature_keys[pairs[i].second]);
    const auto match_pair = [&](int pair_index, const Path& path) {
      const auto [index1, index2] = pairs[pair_index];
      WriteTwoViewGeometry(
          path,
          VerifyMatches(view_graph.images[index1].keypoints, view_graph.images[index2].keypoints,
                        matcher->MatchFeatures(read_features(index1), read_features(index2))));
    };
    if (context.runner.RunShardable({"matching", keys, matcher->EstimateBytesPerPair(),
                                     match_pair}) == BatchStatus::kPartial)
      return std::nullopt;
    for (size_t i = 0; i < pairs.size(); ++i) {
      TwoViewGeometry geometry = ReadTwoViewGeometry(cache.GetPath(keys[i]));
      pair_generator.RecordInlierCount(pairs[i], geometry.inlier_matches.size());
      AddTwoViewGeometry(pairs[i], std::move(geometry), view_graph);
    }
  }
  return view_graph;
}

StageResult RunMatchingStage(RunContext& context) {
  const CacheKey parity_key = GetParityKey(context);
  if (!context.runner.cache().Contains(parity_key)) {
    context.view_graph = MatchImages(context);
    if (!context.view_graph) return {};
    DetectMirroredImages(context, parity_key);
  }
  if (CorrectMirroredImages(parity_key, context) > 0) context.view_graph.reset();
  if (FindCachedModels(context)) {
    context.view_graph.reset();
  } else if (!context.view_graph) {
    context.view_graph = MatchImages(context);
  }
  return {};
}

StageEstimate EstimateMatchingStage(const Workload& workload) {
  constexpr double kPairsPerImage = 12, kSecondsPerPair = 0.1;
  const auto image_count = static_cast<double>(workload.images.size());
  const double pairs_per_image =
      image_count > kMaxExhaustiveImageCount ? kPairsPerImage : (image_count - 1) / 2;
  // Both images of a pair have fewer features if they are small.
  return {.duration_s = workload.EvaluateCost({.per_image = kSecondsPerPair * pairs_per_image}) *
                        workload.weighted_image_count / image_count,
          .work_kind = WorkKind::kDescriptorMatching};
}

}  // namespace

PairGenerator CreatePairGenerator(std::span<const ImageMetadata> metadata,
                                  const DescriptorLoader& load_descriptors) {
  const auto image_count = static_cast<int>(metadata.size());
  return {ComputeGeocentricPositions(metadata),
          image_count > kMaxExhaustiveImageCount
              ? ComputeRetrievalRanking(image_count, load_descriptors)
              : std::vector<std::vector<int>>(),
          {std::from_range, metadata | std::views::transform(&ImageMetadata::rig_slot)}};
}

std::vector<ImageMetadata> GetImageMetadata(std::span<const InputImage> images,
                                            const CameraPriors& priors) {
  std::vector<ImageMetadata> metadata;
  for (const InputImage& image : images) {
    const ImageTags& tags = image.tags;
    const auto& [camera, rig_slot] = priors.images.at(image.name);
    metadata.push_back({.name = image.name,
                        .size = image.size,
                        .camera_make_and_model = tags.camera.make_and_model,
                        .camera = camera,
                        .digital_zoom_ratio = tags.camera.digital_zoom_ratio,
                        .timestamp_s = tags.acquisition.timestamp_s,
                        .rig_slot = rig_slot,
                        .gnss_position = tags.acquisition.gnss});
  }
  return metadata;
}

CacheKey GetViewGraphKey(const RunContext& context) {
  const std::vector<InputImage>& images = context.feature_images;
  CacheKey key = CacheKey(StageId::kMatching, "view-graph", 1).Add(GetMatcherKey());
  for (const InputImage& image : images) {
    key.Add(GetFeaturesKey(image));
    // Unless matching is exhaustive, the positions select the pairs.
    const std::optional<GnssPosition>& gnss = image.tags.acquisition.gnss;
    if (gnss && images.size() > kMaxExhaustiveImageCount) key.AddValues({gnss->position.data(), 2});
    if (const std::optional<RigSlot>& slot =
            context.inputs.camera_priors.images.at(image.name).rig_slot)
      key.Add(slot->frame_index).Add(slot->sensor_index);
  }
  return key;
}

StageDefinition DefineMatchingStage() {
  return {.id = StageId::kMatching,
          .phase = Phase::kSparse,
          .dependencies = {StageId::kFeatures},
          .shard_step = Shard::Step::kMatching,
          .is_enabled = ShouldEstimatePoses,
          .estimate = EstimateMatchingStage,
          .run = RunMatchingStage};
}

}  // namespace relievo
