#include "sfm/mapping/uncertainty.h"

#include <Eigen/QR>
#include <Eigen/SparseCholesky>

#include "relievo/core/hash.h"
#include "relievo/core/statistics.h"
#include "sfm/mapping/bundle_adjustment.h"
#include "sfm/mapping/epipolar_geometry.h"

namespace relievo {
namespace {

// Returns columns whose covariance is the inverse of `system.hessian`. Sampling scales to any image
// count, unlike inversion, and gives standard deviations to about 6%.
std::optional<Eigen::MatrixXd> SampleParameterErrors(const ReducedSystem& system) {
  constexpr int kSampleCount = 128;
  Eigen::SimplicialLLT<Eigen::SparseMatrix<double>> cholesky(system.hessian);
  // Eliminating a point with little parallax may leave rounding errors above the damping.
  for (const double damping : {1e-9, 1e-7}) {
    if (cholesky.info() != Eigen::Success)
      cholesky.setShift(0, 1 + damping).compute(system.hessian);
  }
  if (cholesky.info() != Eigen::Success) return std::nullopt;
  Eigen::MatrixXd noise(system.hessian.rows(), kSampleCount);
  for (uint32_t i = 0; i < noise.size(); ++i) noise(i) = (HashUint32(i) & 256U) != 0 ? 1 : -1;
  return system.free_mask.asDiagonal() *
         (cholesky.permutationPinv() * cholesky.matrixU().solve(noise));
}

double ComputeRms(const Eigen::RowVectorXd& samples) {
  return std::sqrt(samples.array().square().mean());
}

double ComputePositionError(const Reconstruction& reconstruction, const LinearizedBundle& bundle,
                            const Eigen::MatrixXd& samples) {
  std::vector<int> rows;
  std::vector<Eigen::Vector3d> centers;
  for (int i = 0; i < reconstruction.image_count(); ++i) {
    if (bundle.pose_columns[i] < 0) continue;
    for (int axis = 0; axis < 3; ++axis) rows.push_back(bundle.pose_columns[i] + 3 + axis);
    centers.push_back(reconstruction.poses[i]->Center());
  }
  if (centers.size() < 3) return NAN;  // A similarity transform fits two centers exactly.
  auto offsets = Eigen::Matrix3Xd::Map(centers[0].data(), 3, std::ssize(centers));
  offsets.colwise() -= offsets.rowwise().mean().eval();
  Eigen::MatrixXd similarity_basis(rows.size(), 7);
  for (Eigen::Index i = 0; i < offsets.cols(); ++i)
    similarity_basis.middleRows<3>(3 * i) << Eigen::Matrix3d::Identity(),
        ToCrossProductMatrix(centers[i]), centers[i];
  const Eigen::MatrixXd errors = samples(rows, Eigen::all);
  return (errors - similarity_basis * similarity_basis.colPivHouseholderQr().solve(errors)).norm() /
         (offsets.norm() * std::sqrt(samples.cols()));
}

IntrinsicStddevs ComputeIntrinsicStddevs(const Reconstruction& reconstruction, int image_index,
                                         const LinearizedBundle& bundle,
                                         const Eigen::MatrixXd& samples) {
  using enum Calibration::ParameterIndex;
  const ImageCamera& camera = reconstruction.cameras.images[image_index];
  Eigen::MatrixXd errors =
      samples.middleRows<kParameterCount>(bundle.calibration_columns[camera.calibration_index]);
  const double focal_length_px = reconstruction.GetFocalLength(image_index);
  errors.row(kFocalLength) /= reconstruction.GetCalibration(image_index).parameters[kFocalLength];
  if (const int column = bundle.variation_columns[image_index]; column >= 0) {
    const ViewGraphImage& image = reconstruction.view_graph->images[image_index];
    errors.row(kFocalLength) += samples.row(column + ImageVariation::kZoom);
    errors.middleRows<2>(kPrincipalOffsetX) +=
        std::max(image.width, image.height) *
        samples.middleRows<2>(column + ImageVariation::kOffsetX);
    errors.row(kRadial1) += samples.row(column + ImageVariation::kRadial1);
  }
  // fy = fx * (1 + aspect ratio), so its relative error is the sum of their errors.
  errors.row(kAspectRatio) += errors.row(kFocalLength);
  const auto get_stddev = [&](int index) { return ComputeRms(errors.row(index)); };
  return {static_cast<uint32_t>(image_index) + 1,
          static_cast<float>(get_stddev(kAspectRatio)),
          get_stddev(kFocalLength),
          {get_stddev(kPrincipalOffsetX) / focal_length_px,
           get_stddev(kPrincipalOffsetY) / focal_length_px},
          {get_stddev(kRadial1), get_stddev(kRadial2), get_stddev(kRadial3)},
          {get_stddev(kTangential1), get_stddev(kTangential2)},
          get_stddev(kReadoutTime)};
}

}  // namespace

double EstimatePixelStddev(const Reconstruction& reconstruction, std::span<const Track> tracks) {
  constexpr double kRayleighMedian = 1.177;
  // Keypoint errors are correlated and heavy-tailed, so they average out more slowly than white
  // noise.
  constexpr double kInflationFactor = 2;
  constexpr double kMinStddevPx = 0.1;
  std::vector<double> errors_px;
  for (const Track& track : tracks) {
    // The point absorbs 3 of the track's degrees of freedom.
    const double factor = 1 / std::sqrt(1 - 1.5 / static_cast<double>(track.observations.size()));
    for (const Observation observation : track.observations)
      errors_px.push_back(factor *
                          reconstruction.ComputeReprojectionError(observation, track.position));
  }
  if (errors_px.empty()) return 1;
  return std::max(kMinStddevPx,
                  kInflationFactor * ComputeMedian(std::move(errors_px)) / kRayleighMedian);
}

ModelUncertainty EstimateUncertainty(std::span<Track> tracks, Reconstruction& reconstruction,
                                     Priors* priors) {
  const std::optional<LinearizedBundle> bundle = LinearizeBundle(
      {.loss_scale_px = reconstruction.pixel_stddev_px, .refine_all_intrinsics = true}, tracks,
      reconstruction, priors);
  const std::optional<Eigen::MatrixXd> samples =
      bundle ? SampleParameterErrors(bundle->system) : std::nullopt;
  if (!samples) return {};
  ModelUncertainty uncertainty{ComputePositionError(reconstruction, *bundle, *samples)};
  for (int i = 0; i < reconstruction.image_count(); ++i) {
    if (reconstruction.poses[i] &&
        bundle->calibration_columns[reconstruction.cameras.images[i].calibration_index] >= 0)
      uncertainty.images.push_back(ComputeIntrinsicStddevs(reconstruction, i, *bundle, *samples));
  }
  return uncertainty;
}

}  // namespace relievo
