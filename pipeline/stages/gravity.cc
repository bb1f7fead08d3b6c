#include "pipeline/stages/gravity.h"

#include <ranges>

#include "pipeline/runtime/run_record.h"
#include "pipeline/stages/image_tasks.h"
#include "pipeline/stages/sparse_stages.h"
#include "pipeline/stages/stages.h"
#include "relievo/sfm/feature_extractor.h"

// Rotates each estimated model so that +z is up.
namespace relievo {
namespace {

// Returns the indices of the evenly spaced images, of `image_count`, whose pixels are analyzed.
std::vector<int> SelectAnalyzedIndices(int image_count) {
  const int count = std::min(image_count, std::clamp(image_count / 6, 6, 24));
  std::vector<int> indices(count);
  for (int i = 0; i < count; ++i) indices[i] = (2 * i + 1) * image_count / (2 * count);
  return indices;
}

CacheKey GetAppearanceKey(const InputImage& image) {
  return CacheKey(StageId::kGravity, "appearance", 1)
      .Add(image.content_key)
      .Add(image.is_mirrored ? 1 : 0);
}

void WriteAppearanceCues(const Path& path, const ColorImage& pixels) {
  const AppearanceCues cues = DetectAppearanceCues(pixels);
  WriteFile(path, [&](std::ostream& stream) {
    WriteVector(stream, cues.line_segments);
    WriteValue(stream, cues.brightness_trend);
  });
}

// The estimate is cached so that shards on different processors get identical poses.
GravityEstimate EstimateGravityCached(const RunContext& context, const SparseModel& model) {
  const Cache& cache = context.runner.cache();
  CacheKey key = CacheKey(StageId::kGravity, "estimate", 1).Add(ComputeCamerasDigest(model));
  const ViewDirection view_direction = context.options.georeference.view_direction;
  key.Add(std::to_underlying(view_direction));
  GravityCuesByImageId cues = CollectTaggedCues(context.inputs, model);
  for (const ImageGravityCues& image_cues : cues | std::views::values) {
    key.AddValues({image_cues.up_in_image.data(), 2});
    if (image_cues.gimbal_up_in_cam) key.AddValues({image_cues.gimbal_up_in_cam->data(), 3});
  }
  const std::vector<InputImage> images = SelectAnalyzedImages(context.inputs.images, model);
  std::vector<CacheKey> appearance_keys;
  std::vector<ImageSize> sizes;
  for (const InputImage& image : images) {
    key.Add(appearance_keys.emplace_back(GetAppearanceKey(image)));
    sizes.push_back(ComputeFeatureImageSize(image.size));
  }
  const ImageTaskBatch batch{
      "gravity", images, appearance_keys, sizes,
      [](int, const ColorImage& pixels, const Path& path) { WriteAppearanceCues(path, pixels); }};
  context.runner.Run(MakeImageTasks(batch, context.runner));
  cache.WriteIfAbsent(key, [&](const Path& path) {
    const auto image_id_by_name = model.GetImageIdsByName();
    for (const auto& [image, appearance_key] : std::views::zip(images, appearance_keys)) {
      if (!cache.Contains(appearance_key)) continue;
      BinaryReader reader(cache.GetPath(appearance_key));
      cues.at(image_id_by_name.at(image.name)).appearance = {reader.ReadVector<LineSegment>(),
                                                             reader.Read<Eigen::Vector2f>()};
    }
    const GravityEstimate estimate = EstimateGravity(model, cues, view_direction);
    WriteFile(path, [&](std::ostream& stream) {
      WriteValue(stream, estimate.up_in_model);
      WriteValue(stream, estimate.stddev_rad);
      WriteValue(stream, estimate.is_ambiguous);
      WriteVector(stream, estimate.cues);
    });
  });
  BinaryReader reader(cache.GetPath(key));
  return {reader.Read<Eigen::Vector3d>(), reader.Read<double>(), reader.Read<bool>(),
          reader.ReadVector<GravityCueSummary>()};
}

StageResult RunGravityStage(RunContext& context) {
  const auto align = [&](SparseModel& model) {
    GravityEstimate estimate = EstimateGravityCached(context, model);
    AlignToGravity(estimate.up_in_model, context.is_scale_metric && !model.rigs.empty(), model);
    return estimate;
  };
  context.gravity = align(context.model);
  for (SparseModel& model : context.secondary_models) align(model);
  return {};
}

}  // namespace

std::vector<InputImage> SelectAnalyzedImages(std::span<const InputImage> input_images,
                                             const SparseModel& model) {
  const auto image_id_by_name = model.GetImageIdsByName();
  const auto is_registered = [&](const InputImage& image) {
    return image_id_by_name.contains(image.name);
  };
  const auto select = [](std::span<const InputImage> images) {
    return SelectAnalyzedIndices(static_cast<int>(images.size())) |
           std::views::transform([&](int index) { return images[index]; }) |
           std::ranges::to<std::vector>();
  };
  auto precomputed = select(input_images);
  std::erase_if(precomputed, std::not_fn(is_registered));
  auto registered =
      select(input_images | std::views::filter(is_registered) | std::ranges::to<std::vector>());
  return 3 * precomputed.size() >= 2 * registered.size() ? precomputed : registered;
}

GravityCuesByImageId CollectTaggedCues(const InputSet& inputs, const SparseModel& model) {
  const auto image_id_by_name = model.GetImageIdsByName();
  GravityCuesByImageId cues;
  for (const InputImage& image : inputs.images) {
    if (!image_id_by_name.contains(image.name)) continue;
    ImageGravityCues& image_cues = cues[image_id_by_name.at(image.name)];
    image_cues.up_in_image = GetUpInImage(image);
    if (const auto& world_from_cam = inputs.survey.acquisition_tags.at(image.name).world_from_cam) {
      image_cues.gimbal_up_in_cam = world_from_cam->conjugate() * Eigen::Vector3d::UnitZ();
    }
  }
  return cues;
}

Eigen::Vector2d GetUpInImage(const InputImage& image) {
  const auto [up_x, up_y] = image.tags.acquisition.up_in_image;
  return {image.is_mirrored ? -up_x : up_x, up_y};
}

void PrecomputeAppearanceCues(const RunContext& context, int image_index,
                              const ColorImage& pixels) {
  const std::vector<InputImage>& images = context.inputs.images;
  if (!std::ranges::contains(SelectAnalyzedIndices(static_cast<int>(images.size())), image_index))
    return;
  context.runner.cache().WriteIfAbsent(
      GetAppearanceKey(images[image_index]),
      [&](const Path& path) { WriteAppearanceCues(path, pixels); });
}

StageDefinition DefineGravityStage() {
  return {.id = StageId::kGravity,
          .phase = Phase::kSparse,
          .dependencies = {StageId::kMapping},
          .shard_step = Shard::Step::kCameras,
          .is_enabled = ShouldEstimatePoses,
          .run = RunGravityStage};
}

}  // namespace relievo
