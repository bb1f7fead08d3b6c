#include "sfm/mapping/reprojection_cost.h"

#include <cmath>

#include "sfm/mapping/epipolar_geometry.h"
#include "sfm/mapping/lens_model.h"
#include "sfm/mapping/schur_problem.h"

namespace relievo {

ReprojectionCost::ReprojectionCost(const PoseParameters& pose, const Reconstruction& reconstruction,
                                   Observation observation, bool has_variation)
    : pose_(pose),
      image_(reconstruction.view_graph->images[observation.image_index]),
      keypoint_(reconstruction.GetKeypoint(observation)),
      velocity_(reconstruction.cameras.images[observation.image_index].velocity),
      projection_(reconstruction.GetCalibration(observation.image_index).projection),
      has_variation_(has_variation) {
  set_num_residuals(2);
  *mutable_parameter_block_sizes() = {6, Calibration::kParameterCount, 3,
                                      ImageVariation::kParameterCount};
  if (!has_variation) mutable_parameter_block_sizes()->pop_back();
}

bool ReprojectionCost::Evaluate(const double* const* blocks, double* residuals,
                                double** jacobians) const {
  const double* variation = has_variation_ ? blocks[3] : pose_.variation.data();
  const Calibration::Parameters parameters =
      Calibration::ApplyVariation(blocks[1], variation, image_);
  // The solver then shortens its step. No lens has a focal length under a fiftieth of its image.
  if (parameters[Calibration::kFocalLength] < 0.02 * image_.width) return false;
  const Eigen::Matrix3d rotation = pose_.ComputeRotation(blocks[0]).toRotationMatrix();
  const Eigen::Vector3d point_in_cam =
      rotation * (Eigen::Vector3d(blocks[2]) - Eigen::Vector3d(blocks[0] + 3));
  const double readout_fraction = GetReadoutFraction(image_, keypoint_);
  const ShutterMotion motion{
      .rotation_rad = Eigen::Vector3d(variation + ImageVariation::kShutterRotationX),
      .translation = parameters[Calibration::kReadoutTime] * velocity_};

  LensJacobians lens;
  const Eigen::Vector2d observed_px(keypoint_.x - image_.width / 2.0,
                                    keypoint_.y - image_.height / 2.0);
  auto residual = Eigen::Vector2d::Map(residuals);
  residual = ProjectWithJacobians(projection_, parameters.data(),
                                  motion.ToRowFrame(point_in_cam, readout_fraction),
                                  jacobians != nullptr ? &lens : nullptr) -
             observed_px;
  double x_scale = 1;
  if (projection_ == Projection::kEquirectangular) {
    // Longitude wraps around, and its pixels shrink toward the poles.
    x_scale = std::cos(readout_fraction * std::numbers::pi);
    residual.x() = x_scale * std::remainder(residual.x(), image_.width);
  }
  if (jacobians == nullptr) return true;
  lens.point_in_cam.row(0) *= x_scale;
  lens.calibration.row(0) *= x_scale;

  const Eigen::Matrix<double, 2, 3> point_in_cam_jacobian =
      lens.point_in_cam -
      lens.point_in_cam * ToCrossProductMatrix(motion.rotation_rad) * readout_fraction;
  const Eigen::Matrix3d cross_matrix = ToCrossProductMatrix(point_in_cam);
  // The rotation Jacobian is exact for a zero update. Otherwise it differs by a factor common to
  // all residuals of the image, which does not change the optimum.
  if (jacobians[0] != nullptr)
    JacobianMap<2, 6>{jacobians[0]} << -point_in_cam_jacobian * cross_matrix,
        -point_in_cam_jacobian * rotation;
  if (jacobians[1] != nullptr) {
    JacobianMap<2, Calibration::kParameterCount> jacobian(jacobians[1]);
    jacobian = lens.calibration;
    jacobian.col(Calibration::kFocalLength) *=
        parameters[Calibration::kFocalLength] / blocks[1][Calibration::kFocalLength];
    jacobian.col(Calibration::kReadoutTime) = lens.point_in_cam * velocity_ * -readout_fraction;
  }
  if (jacobians[2] != nullptr) JacobianMap<2, 3>{jacobians[2]} = point_in_cam_jacobian * rotation;
  if (has_variation_ && jacobians[3] != nullptr) {
    JacobianMap<2, ImageVariation::kParameterCount>{jacobians[3]}
        << lens.calibration.col(Calibration::kFocalLength) * parameters[Calibration::kFocalLength],
        lens.calibration.middleCols<2>(Calibration::kPrincipalOffsetX) *
            std::max(image_.width, image_.height),
        lens.calibration.col(Calibration::kRadial1),
        lens.point_in_cam * cross_matrix * readout_fraction;
  }
  return true;
}

}  // namespace relievo
