#include "pipeline/stages/view_planning.h"

#include "pipeline/input/masks.h"
#include "pipeline/stages/view_layouts.h"
#include "relievo/core/parallel.h"
#include "relievo/core/undistort.h"

namespace relievo {
namespace {

// At full quality, the plane sweep stays at the standard resolution if that is half the size.
bool IsSweptAtHalfResolution(const PinholeCamera& camera, Quality quality) {
  return quality == Quality::kFull &&
         ComputeMatchingSize({camera.width, camera.height}, Quality::kStandard).width <=
             (camera.width + 1) / 2;
}

// Returns the size at which `image` is decoded. For a wide image, `quality` applies to its largest
// view.
ImageSize ComputeDecodedSize(const InputImage& image, const ViewLayout* layout, Quality quality) {
  if (layout == nullptr) return ComputeMatchingSize(image.size, quality);
  int long_side_px = 0;
  for (const RotatedPinhole& pinhole : layout->pinholes)
    long_side_px = std::max({long_side_px, pinhole.camera.width, pinhole.camera.height});
  return ScaleImageSize(
      image.size,
      1.0 * ComputeMatchingSize({long_side_px, long_side_px}, quality).width / long_side_px);
}

CacheKey HashDecodedImage(const InputImage& image, ImageSize size) {
  return CacheKey(image.content_key)
      .Add(size.width)
      .Add(size.height)
      .Add(image.is_mirrored ? 1 : 0);
}

CacheKey ComputeColorEntryKey(const InputImage& image, ImageSize size,
                              std::span<const PinholeView> views) {
  const Camera& camera = views[0].original_camera;
  CacheKey key = CacheKey(StageId::kUndistort, "colors", 3).Add(HashDecodedImage(image, size));
  key.Add(GetCameraModelName(camera.model)).AddValues(camera.parameters);
  for (const PinholeView& view : views) {
    if (!view.is_partial()) continue;
    key.Add(view.camera.width).Add(view.camera.height).AddValues(ToCamera(view.camera).parameters);
    key.AddPose({view.view_from_cam}).Add(view.field_of_view->min_cosine());
  }
  if (views[0].shutter_compensation) {
    key.Add(views[0].camera.width);
    for (const double value : views[0].shutter_compensation->GetInvariantParameters())
      key.AddQuantized(value);
  }
  return key;
}

ImageViewPlan PlanViewsOfImage(const SparseModel& model, uint32_t image_id, const InputImage& image,
                               const ViewLayouts& layouts, Quality quality) {
  const RegisteredImage& model_image = model.images.at(image_id);
  const ViewLayout* layout = layouts.FindLayout(model_image.camera_id);
  ImageViewPlan plan{ComputeDecodedSize(image, layout, quality)};
  const std::vector<PinholeView> pinholes =
      CreatePinholeViews(model, image_id, plan.decoded_size, layout);
  const CacheKey entry_key = ComputeColorEntryKey(image, plan.decoded_size, pinholes);
  for (const PinholeView& pinhole : pinholes) {
    const PinholeCamera& full_camera =
        layout != nullptr ? layout->pinholes[pinhole.part_index].camera : pinhole.camera;
    plan.views.push_back(
        {.image = image,
         .pinhole = pinhole,
         .view = {pinhole.camera, pinhole.GetViewFromWorld(model_image.cam_from_world)},
         .full_size = {full_camera.width, full_camera.height},
         .decoded_image_key = HashDecodedImage(image, plan.decoded_size),
         .entry_key = entry_key,
         .is_swept_at_half_resolution = IsSweptAtHalfResolution(pinhole.camera, quality)});
  }
  return plan;
}

}  // namespace

std::vector<ImageViewPlan> PlanImageViews(const SparseModel& model,
                                          std::span<const InputImage> images, Quality quality,
                                          size_t memory_budget_bytes) {
  const auto image_id_by_name = model.GetImageIdsByName();
  const ViewLayouts layouts(model, images, PlanCoveringViews, memory_budget_bytes);
  std::vector<ImageViewPlan> plans(images.size());
  ParallelFor(static_cast<int>(images.size()), [&](int i) {
    if (const auto entry = image_id_by_name.find(images[i].name); entry != image_id_by_name.end())
      plans[i] = PlanViewsOfImage(model, entry->second, images[i], layouts, quality);
  });
  std::erase_if(plans, [](const ImageViewPlan& plan) { return plan.views.empty(); });
  return plans;
}

void WarpImageViews(const ImageViewPlan& plan, const ColorImage& pixels,
                    const std::function<void(ColorImage, Image<uint8_t>)>& on_view) {
  // Warping a mask also excludes the blank pixels of a partial view.
  const ColorImage mask =
      plan.views[0].has_mask() ? DecodeMask(plan.image(), plan.decoded_size) : ColorImage();
  for (const UndistortedView& view : plan.views) {
    on_view(WarpToView(pixels, view.pinhole),
            mask.empty() ? Image<uint8_t>() : BinarizeMask(WarpToView(mask, view.pinhole)));
  }
}

}  // namespace relievo
