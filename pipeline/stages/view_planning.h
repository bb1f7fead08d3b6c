#pragma once

#include "pipeline/stages/undistorted_views.h"
#include "relievo/pipeline/options.h"

namespace relievo {

// The views of one registered image: one, or several for a wide camera.
struct ImageViewPlan {
  const InputImage& image() const { return views[0].image; }

  ImageSize decoded_size;
  std::vector<UndistortedView> views;
};

// Returns a plan for each of `images` that `model` has registered.
std::vector<ImageViewPlan> PlanImageViews(const SparseModel& model,
                                          std::span<const InputImage> images, Quality quality,
                                          size_t memory_budget_bytes);

// Calls `on_view` for each view of `plan`, in order. `pixels` is its image at `plan.decoded_size`.
// The mask is empty unless the view has one.
void WarpImageViews(const ImageViewPlan& plan, const ColorImage& pixels,
                    const std::function<void(ColorImage colors, Image<uint8_t> mask)>& on_view);

}  // namespace relievo
