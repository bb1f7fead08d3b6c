#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "relievo/core/image_size.h"
#include "relievo/core/shutter_compensation.h"
#include "relievo/core/sparse_model.h"
#include "relievo/core/view_layout.h"

// Dense matching and most exports require pinhole cameras with a global shutter. An ordinary image
// becomes one such view, and the image of a wide camera becomes several.
namespace relievo {

// The views that the images of a wide camera are divided into.
struct ViewLayout {
  FieldOfView field_of_view;
  std::vector<RotatedPinhole> pinholes;
};

struct PinholeView {
  // Returns the pixel of `original_camera` that shows pixel (`x`, `y`) of the view, or NaN.
  Eigen::Vector2d ProjectToOriginal(int x, int y) const;
  bool is_partial() const { return part_index >= 0; }
  // Returns "" for the only view of an image, and otherwise "_0", "_1" and so on.
  std::string GetNameSuffix() const;
  Pose GetViewFromWorld(const Pose& cam_from_world) const {
    return is_partial() ? Pose{view_from_cam} * cam_from_world : cam_from_world;
  }

  uint32_t image_id = 0;
  int part_index = -1;  // The index in the `ViewLayout`, if the image has one.
  PinholeCamera camera;
  Eigen::Quaterniond view_from_cam = Eigen::Quaterniond::Identity();
  Camera original_camera;
  std::shared_ptr<const FieldOfView> field_of_view;                 // Of `original_camera`.
  std::shared_ptr<const ShutterCompensation> shutter_compensation;  // Null for a global shutter.
};

// Returns the views of an image of `model`, at the resolution of that image resized to `size`.
// `layout` is null for an ordinary camera, whose only view has no blank pixels.
std::vector<PinholeView> CreatePinholeViews(const SparseModel& model, uint32_t image_id,
                                            ImageSize size, const ViewLayout* layout);

// Crops `view` equally on all sides until its border has no blank pixels.
void CropBlankBorder(PinholeView& view);

// Returns `view` with the same field of view and `size` pixels.
PinholeView ResizeView(PinholeView view, ImageSize size);

// Warps the original `image`, at any scale, to `view`. Blank pixels, which are outside the original
// field of view, are black.
ColorImage WarpToView(const ColorImage& image, const PinholeView& view);

// Returns the model that has `views` as its images, named STEM.jpg and with ids from 1. It is
// translated so that `origin` becomes zero. It has no rigs, since each image stores its own pose.
SparseModel CreatePinholeModel(const SparseModel& model, std::span<const PinholeView> views,
                               std::span<const std::string> stems, const Eigen::Vector3d& origin);

}  // namespace relievo
