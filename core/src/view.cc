#include "relievo/core/view.h"

namespace relievo {

PixelTransfer::PixelTransfer(const View& from_view, const View& to_view) {
  const Pose target_from_source = to_view.cam_from_world * from_view.cam_from_world.Inverse();
  const Eigen::Matrix3d target_calibration = to_view.camera.GetZeroBasedCalibrationMatrix();
  infinite_homography = (target_calibration * target_from_source.rotation.toRotationMatrix() *
                         from_view.camera.GetZeroBasedCalibrationMatrix().inverse())
                            .cast<float>();
  epipole = (target_calibration * target_from_source.translation).cast<float>();
}

std::array<float, 3> PixelTransfer::ComputeReverseEpipole() const {
  const Eigen::Vector3f reverse_epipole = -infinite_homography.inverse() * epipole;
  return {reverse_epipole.x(), reverse_epipole.y(), reverse_epipole.z()};
}

}  // namespace relievo
