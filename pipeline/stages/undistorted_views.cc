#include "pipeline/stages/undistorted_views.h"

#include "relievo/core/undistort.h"

namespace relievo {

UndistortedViews::UndistortedViews(std::vector<UndistortedView> views)
    : entries_(std::move(views)), views_(entries_.size()) {
  std::ranges::transform(entries_, views_.begin(), &UndistortedView::view);
}

int UndistortedViews::GetFirstViewIndex(int view_index) const {
  return view_index - std::max(0, entries_[view_index].pinhole.part_index);
}

Camera UndistortedViews::GetOriginalCamera(int view_index) const {
  const UndistortedView& entry = entries_[view_index];
  return entry.pinhole.is_partial() ? ToCamera(ResizeView(entry.pinhole, entry.full_size).camera)
                                    : entry.pinhole.original_camera;
}

std::optional<ShutterMotion> UndistortedViews::GetShutterMotion(int view_index) const {
  const PinholeView& pinhole = entries_[view_index].pinhole;
  if (pinhole.is_partial() || !pinhole.shutter_compensation) return std::nullopt;
  return pinhole.shutter_compensation->motion();
}

ColorImage UndistortedViews::ReadOriginalImage(int view_index, int width, int height) const {
  const UndistortedView& entry = entries_[view_index];
  if (!entry.pinhole.is_partial()) return DecodeImage(entry.image, {width, height});
  const ImageSize size = ScaleImageSize(entry.image.size, 1.0 * width / entry.full_size.width);
  return WarpToView(DecodeImage(entry.image, size), ResizeView(entry.pinhole, {width, height}));
}

std::vector<uint32_t> UndistortedViews::GetImageIds() const {
  std::vector<uint32_t> image_ids(entries_.size());
  std::ranges::transform(entries_, image_ids.begin(),
                         [](const UndistortedView& entry) { return entry.pinhole.image_id; });
  return image_ids;
}

std::vector<View> UndistortedViews::GetPrincipalViews() const {
  const auto get_axis_height = [](const View& view) {
    return (view.cam_from_world.rotation * Eigen::Vector3d::UnitZ()).z();
  };
  std::vector<View> principal_views;
  for (const UndistortedView& entry : entries_) {
    const PinholeView& pinhole = entry.pinhole;
    View view = entry.view;
    if (pinhole.original_camera.model != CameraModel::kEquirectangular)
      view.cam_from_world = Pose{pinhole.view_from_cam.conjugate()} * view.cam_from_world;
    if (pinhole.part_index <= 0) principal_views.push_back(view);
    if (get_axis_height(view) < get_axis_height(principal_views.back()))
      principal_views.back() = view;
  }
  return principal_views;
}

int UndistortedViews::image_count() const {
  return static_cast<int>(std::ranges::count_if(
      entries_, [](const UndistortedView& entry) { return entry.pinhole.part_index <= 0; }));
}

}  // namespace relievo
