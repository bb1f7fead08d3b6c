#include "relievo/core/pinhole_view.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>

#include "relievo/core/resample.h"
#include "relievo/core/undistort.h"

namespace relievo {
namespace {

std::shared_ptr<const ShutterCompensation> CreateShutterCompensation(const SparseModel& model,
                                                                     const RegisteredImage& image) {
  if (!image.shutter_motion) return nullptr;
  std::vector<Eigen::Vector3d> points_in_cam;
  for (const Keypoint& keypoint : image.keypoints) {
    const auto entry = model.points.find(keypoint.point_id);
    if (entry == model.points.end()) continue;
    const Eigen::Vector3d point_in_cam = image.cam_from_world * entry->second.position;
    if (point_in_cam.norm() > 0) points_in_cam.push_back(point_in_cam);
  }
  return std::make_shared<const ShutterCompensation>(model.cameras.at(image.camera_id),
                                                     *image.shutter_motion, points_in_cam);
}

bool HasBlankBorder(const PinholeView& view) {
  constexpr int kStepCount = 64;
  const int max_x = view.camera.width - 1, max_y = view.camera.height - 1;
  const auto is_blank = [&](int x, int y) {
    return !view.field_of_view->ContainsPixel(view.ProjectToOriginal(x, y));
  };
  return std::ranges::any_of(std::views::iota(0, kStepCount + 1), [&](int step) {
    const int x = max_x * step / kStepCount, y = max_y * step / kStepCount;
    return is_blank(x, 0) || is_blank(x, max_y) || is_blank(0, y) || is_blank(max_x, y);
  });
}

// Projects every pixel, since the mapping is discontinuous at the seam and poles of a sphere.
ColorImage WarpToPartialView(const ColorImage& image, const PinholeView& view,
                             const Eigen::Array2d& scale) {
  Image<uint8_t> is_blank(view.camera.width, view.camera.height, 0);
  const auto map_row = [&](int y, std::span<float> source_x, std::span<float> source_y) {
    for (int x = 0; x < view.camera.width; ++x) {
      Eigen::Array2d pixel = view.ProjectToOriginal(x, y);
      if (!view.field_of_view->ContainsPixel(pixel)) {
        is_blank(x, y) = 1;
        pixel.setZero();
      }
      source_x[x] = static_cast<float>(pixel.x() * scale.x() - 0.5);
      source_y[x] = static_cast<float>(pixel.y() * scale.y() - 0.5);
    }
  };
  ColorImage result = RemapImage(image, view.camera.width, view.camera.height, map_row);
  for (size_t i = 0; i < result.size(); ++i) {
    if (is_blank[i] != 0) result[i] = {};
  }
  return result;
}

// Returns the direction of `keypoint` in the camera frame of the middle row, given its 3D point.
std::optional<Eigen::Vector3d> ComputeKeypointDirection(const PinholeView& view,
                                                        const Keypoint& keypoint,
                                                        const Eigen::Vector3d& point_in_cam) {
  std::optional<Eigen::Vector3d> bearing =
      ComputeBearing(view.field_of_view->intrinsics(), keypoint.pixel);
  if (!bearing || !view.shutter_compensation) return bearing;
  // Preserves the reprojection error.
  const Eigen::Vector3d point_in_row_frame = view.shutter_compensation->motion().ToRowFrame(
      point_in_cam, keypoint.pixel.y() / view.original_camera.height - 0.5);
  return point_in_cam + *bearing * point_in_row_frame.norm() - point_in_row_frame;
}

}  // namespace

Eigen::Vector2d PinholeView::ProjectToOriginal(int x, int y) const {
  const Eigen::Vector3d direction = view_from_cam.conjugate() * camera.GetRay(x, y);
  if (is_partial() && !field_of_view->IsWithinMaxAngle(direction)) return {NAN, NAN};
  return shutter_compensation ? shutter_compensation->ProjectDirection(direction)
                              : field_of_view->intrinsics().ProjectPoint(direction);
}

std::string PinholeView::GetNameSuffix() const {
  return is_partial() ? std::format("_{}", part_index) : "";
}

std::vector<PinholeView> CreatePinholeViews(const SparseModel& model, uint32_t image_id,
                                            ImageSize size, const ViewLayout* layout) {
  const RegisteredImage& image = model.images.at(image_id);
  const Camera& camera = model.cameras.at(image.camera_id);
  PinholeView view{.image_id = image_id,
                   .original_camera = camera,
                   .field_of_view = std::make_shared<const FieldOfView>(
                       layout != nullptr ? layout->field_of_view : FieldOfView(camera)),
                   .shutter_compensation = CreateShutterCompensation(model, image)};
  if (layout == nullptr) {
    view.camera = ComputeUndistortedCamera(camera, size.width, size.height);
    if (view.shutter_compensation) CropBlankBorder(view);
    return {view};
  }
  const double scale = 1.0 * size.width / camera.width;
  std::vector<PinholeView> views;
  for (const RotatedPinhole& pinhole : layout->pinholes) {
    ++view.part_index;
    view.camera = pinhole.camera;
    view.view_from_cam = pinhole.view_from_cam;
    views.push_back(
        ResizeView(view, ScaleImageSize({view.camera.width, view.camera.height}, scale)));
  }
  return views;
}

void CropBlankBorder(PinholeView& view) {
  PinholeCamera& camera = view.camera;
  // Limits the loss for an implausible motion, whose remaining blank pixels replicate the border.
  const int max_margin_px = std::min(camera.width, camera.height) / 4;
  for (int margin_px = 0; margin_px < max_margin_px && HasBlankBorder(view); ++margin_px)
    camera = {camera.width - 2, camera.height - 2, camera.fx,
              camera.fy,        camera.cx - 1,     camera.cy - 1};
}

PinholeView ResizeView(PinholeView view, ImageSize size) {
  const std::vector<double> parameters =
      ResizeCamera(ToCamera(view.camera), size.width, size.height).parameters;
  view.camera = {size.width,    size.height,   parameters[0],
                 parameters[1], parameters[2], parameters[3]};
  return view;
}

ColorImage WarpToView(const ColorImage& image, const PinholeView& view) {
  const Eigen::Array2d scale =
      Eigen::Array2d(image.width(), image.height()) / view.field_of_view->size_px();
  if (view.is_partial()) return WarpToPartialView(image, view, scale);
  if (view.shutter_compensation) {
    return WarpImageSmoothly(image, view.camera.width, view.camera.height,
                             [&](int x, int y) -> Eigen::Vector2d {
                               return view.ProjectToOriginal(x, y).array() * scale;
                             });
  }
  if (IsPinhole(view.field_of_view->intrinsics()) && view.camera.width == image.width() &&
      view.camera.height == image.height())
    return image;
  return UndistortImage(image, view.original_camera, view.camera);
}

SparseModel CreatePinholeModel(const SparseModel& model, std::span<const PinholeView> views,
                               std::span<const std::string> stems, const Eigen::Vector3d& origin) {
  SparseModel result;
  // The first camera that derives from an original one inherits its id.
  std::map<std::tuple<uint32_t, int, int, std::vector<double>>, uint32_t> camera_ids;
  uint32_t max_camera_id = model.cameras.empty() ? 0 : model.cameras.rbegin()->first;
  for (const auto& [view, stem] : std::views::zip(views, stems)) {
    const RegisteredImage& original_image = model.images.at(view.image_id);
    const Camera camera = ToCamera(view.camera);
    const auto [camera_entry, is_new_camera] = camera_ids.try_emplace(
        {original_image.camera_id, camera.width, camera.height, camera.parameters},
        original_image.camera_id);
    uint32_t& camera_id = camera_entry->second;
    if (is_new_camera && result.cameras.contains(camera_id)) camera_id = ++max_camera_id;
    result.cameras[camera_id] = camera;

    const auto image_id = static_cast<uint32_t>(result.images.size() + 1);
    RegisteredImage& image = result.images[image_id] = {
        stem + ".jpg", camera_id,
        view.GetViewFromWorld(original_image.cam_from_world) * Pose{.translation = origin}};
    for (const Keypoint& keypoint : original_image.keypoints) {
      const auto entry = model.points.find(keypoint.point_id);
      if (entry == model.points.end()) continue;
      const auto& [point_id, point] = *entry;
      const std::optional<Eigen::Vector3d> direction =
          ComputeKeypointDirection(view, keypoint, original_image.cam_from_world * point.position);
      if (!direction || !view.camera.IsInFrustum(view.view_from_cam * *direction)) continue;
      result.points
          .try_emplace(point_id, SparsePoint{point.position - origin, point.color, point.error_px})
          .first->second.track.push_back({image_id, static_cast<uint32_t>(image.keypoints.size())});
      image.keypoints.push_back({view.camera.Project(view.view_from_cam * *direction), point_id});
    }
  }
  return result;
}

}  // namespace relievo
