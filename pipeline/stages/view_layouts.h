#pragma once

#include <map>
#include <span>

#include "pipeline/input/input_image.h"
#include "relievo/core/pinhole_view.h"

namespace relievo {

// The layouts of the wide cameras of a model.
class ViewLayouts {
 public:
  using Planner = std::vector<RotatedPinhole> (*)(const FieldOfView&);

  // Decodes a few of `images` for each wide camera of `model`, to find its image circle.
  ViewLayouts(const SparseModel& model, std::span<const InputImage> images, Planner plan_views,
              size_t memory_budget_bytes);

  // Returns null for an ordinary camera.
  const ViewLayout* FindLayout(uint32_t camera_id) const;

 private:
  std::map<uint32_t, std::optional<ViewLayout>> layout_by_camera_id_;
};

}  // namespace relievo
