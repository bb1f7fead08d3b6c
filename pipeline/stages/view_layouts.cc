#include "pipeline/stages/view_layouts.h"

#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

// Returns the median of `DetectImageCircle` over a sample of `images`.
double FindMaxOffAxisAngle(const Camera& camera, std::span<const InputImage* const> images) {
  constexpr size_t kMaxSampleCount = 5;
  constexpr int kLongSidePx = 512;
  if (camera.model == CameraModel::kEquirectangular) return std::numbers::pi;
  const size_t sample_count = std::min(kMaxSampleCount, images.size());
  std::vector<double> angles_rad;
  for (size_t i = 0; i < sample_count; ++i) {
    const InputImage& image = *images[i * images.size() / sample_count];
    try {
      angles_rad.push_back(
          DetectImageCircle(DecodeImage(image, LimitLongSide(image.size, kLongSidePx)), camera));
    } catch (const Error&) {
      continue;  // The task that warps the image reports it.
    }
  }
  return angles_rad.empty() ? std::numbers::pi : ComputeMedian(angles_rad);
}

}  // namespace

ViewLayouts::ViewLayouts(const SparseModel& model, std::span<const InputImage> images,
                         Planner plan_views, size_t memory_budget_bytes) {
  const auto image_id_by_name = model.GetImageIdsByName();
  std::map<uint32_t, std::vector<const InputImage*>> images_by_camera_id;
  size_t bytes_per_image = 0;
  for (const InputImage& image : images) {
    // The bands of a capture are registered on the raster of a single view.
    if (!image_id_by_name.contains(image.name) || image.tags.band) continue;
    images_by_camera_id[model.images.at(image_id_by_name.at(image.name)).camera_id].push_back(
        &image);
    bytes_per_image = std::max(bytes_per_image, EstimateDecodingBytes(image, image.size));
  }
  std::vector<uint32_t> camera_ids;
  for (const auto& [camera_id, camera_images] : images_by_camera_id) {
    camera_ids.push_back(camera_id);
    layout_by_camera_id_.try_emplace(camera_id);
  }
  ParallelForWithMemoryLimit(
      memory_budget_bytes, bytes_per_image, static_cast<int>(camera_ids.size()), [&](int i) {
        const Camera& camera = model.cameras.at(camera_ids[i]);
        if (!IsWideCamera(camera)) return;
        const FieldOfView field_of_view(
            camera, FindMaxOffAxisAngle(camera, images_by_camera_id.at(camera_ids[i])));
        std::vector<RotatedPinhole> pinholes = plan_views(field_of_view);
        if (!pinholes.empty())
          layout_by_camera_id_.at(camera_ids[i]) = {field_of_view, std::move(pinholes)};
      });
}

const ViewLayout* ViewLayouts::FindLayout(uint32_t camera_id) const {
  const auto entry = layout_by_camera_id_.find(camera_id);
  return entry != layout_by_camera_id_.end() && entry->second ? &*entry->second : nullptr;
}

}  // namespace relievo
