#include "pipeline/input/masks.h"
#include "pipeline/stages/gravity.h"
#include "pipeline/stages/image_tasks.h"
#include "pipeline/stages/sparse_stages.h"
#include "pipeline/stages/stages.h"
#include "relievo/sfm/feature_extractor.h"

namespace relievo {
namespace {

StageEstimate EstimateFeaturesStage(const Workload& workload) {
  const size_t bytes_per_pixel = CreateSiftExtractor()->EstimateBytesPerPixel();
  size_t max_task_bytes = 0;
  for (const InputImage& image : workload.images) {
    max_task_bytes = std::max(
        max_task_bytes,
        EstimateDecodingBytes(image, ComputeFeatureImageSize(image.size), bytes_per_pixel));
  }
  return {.duration_s = workload.EvaluateCost({.per_image = 0.09, .per_megapixel = 0.008}),
          .disk_bytes = workload.EvaluateCost({.per_image = 1.5e6, .per_megapixel = 0.02e6}),
          .min_task_bytes = max_task_bytes,
          .task_count = workload.images.size(),
          .task_name = "the largest image"};
}

StageResult RunFeaturesStage(RunContext& context) {
  const std::vector<InputImage>& images = context.inputs.images;
  const Cache& cache = context.runner.cache();
  const std::unique_ptr<FeatureExtractor> extractor = CreateSiftExtractor();
  std::vector<CacheKey> keys;
  std::vector<ImageSize> sizes;
  for (const InputImage& image : images) {
    keys.push_back(GetFeaturesKey(image));
    sizes.push_back(ComputeFeatureImageSize(image.size));
  }
  const auto extract = [&](int index, const ColorImage& pixels, const Path& path) {
    const InputImage& image = images[index];
    const ImageFeatures features = ExtractUnmaskedFeatures(*extractor, image, pixels);
    if (context.options.until > Phase::kSparse &&
        ComputeMatchingSize(image.size, context.options.depth.quality) == sizes[index])
      StoreDecodedImage(cache, image, pixels);
    PrecomputeAppearanceCues(context, index, pixels);
    WriteFeatures(path, features);
  };
  const ImageTaskBatch batch{"features", images,  keys,
                             sizes,      extract, extractor->EstimateBytesPerPixel()};
  if (context.runner.RunShardable(MakeImageTasks(batch, context.runner)) == BatchStatus::kPartial)
    return {};
  for (const int index : FindDecodedImages(batch, cache))
    context.feature_images.push_back(images[index]);
  std::ranges::stable_sort(context.feature_images, IsCapturedBefore);
  return {};
}

}  // namespace

bool ShouldEstimatePoses(const Workload& workload) { return !workload.options.cameras; }

ImageFeatures ExtractUnmaskedFeatures(const FeatureExtractor& extractor, const InputImage& image,
                                      const ColorImage& pixels) {
  return extractor.ExtractFeatures(
      pixels, image.IsMasked() ? BinarizeMask(DecodeMask(image, {pixels.width(), pixels.height()}))
                               : Image<uint8_t>());
}

bool IsCapturedBefore(const InputImage& image, const InputImage& other_image) {
  const auto get_order = [](const ImageTags& tags) {
    return std::tie(tags.camera.make_and_model, tags.acquisition.timestamp_s);
  };
  return get_order(image.tags) < get_order(other_image.tags);
}

CacheKey GetFeaturesKey(const InputImage& image) {
  return CacheKey(StageId::kFeatures, "features", 1)
      .Add(CreateSiftExtractor()->GetIdentity())
      .Add(image.content_key)
      .Add(image.is_mirrored ? 1 : 0);
}

ImageFeatures ReadFeatures(const Path& path) {
  BinaryReader reader(path);
  return {reader.ReadVector<FeatureKeypoint>(), reader.ReadVector<FeatureDescriptor>()};
}

void WriteFeatures(const Path& path, const ImageFeatures& features) {
  WriteFile(path, [&](std::ostream& stream) {
    WriteVector(stream, features.keypoints);
    WriteVector(stream, features.descriptors);
  });
}

StageDefinition DefineFeaturesStage() {
  return {.id = StageId::kFeatures,
          .phase = Phase::kSparse,
          .dependencies = {StageId::kRadiometry},
          .shard_step = Shard::Step::kFeatures,
          .is_enabled = ShouldEstimatePoses,
          .estimate = EstimateFeaturesStage,
          .run = RunFeaturesStage};
}

}  // namespace relievo
