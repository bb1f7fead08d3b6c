#include "sfm/mapping/variation_selection.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <ranges>

#include "sfm/mapping/bundle_adjustment.h"
#include "sfm/mapping/image_clusters.h"
#include "sfm/mapping/variation_evidence.h"

namespace relievo {
namespace {

constexpr std::array<VariationGroup, ImageVariation::kParameterCount> kGroupByParameter = {
    kZoomGroup,           kOffsetGroup,          kOffsetGroup,
    kRadialGroup,         kShutterRotationGroup, kShutterRotationGroup,
    kShutterRotationGroup};
bool CanEstimateReadoutTime(const Reconstruction& reconstruction, int image_index) {
  const ViewGraph& view_graph = *reconstruction.view_graph;
  return !view_graph.cameras[view_graph.images[image_index].camera_index].readout_time_s &&
         !reconstruction.cameras.images[image_index].velocity.isZero(0);
}

VariationLikelihood ComputeLikelihood(std::vector<Track> tracks, Reconstruction& reconstruction) {
  const std::optional<LinearizedBundle> bundle =
      LinearizeBundle({.loss_scale_px = reconstruction.pixel_stddev_px,
                       .refine_all_intrinsics = true,
                       .frees_all_variations = true},
                      tracks, reconstruction);
  VariationLikelihood likelihood;
  if (!bundle) return likelihood;
  std::vector<int> tested_columns;
  std::vector<double> values;
  std::vector<bool> is_marginalized(bundle->system.gradient.size(), true);
  const auto add_column = [&](int image_index, int column, VariationGroup group, double value,
                              bool is_tested) {
    is_marginalized[column] = false;
    if (!is_tested || std::ranges::contains(tested_columns, column)) return;
    tested_columns.push_back(column);
    values.push_back(value);
    likelihood.parameters.push_back({image_index, group});
  };
  const CameraSet& cameras = reconstruction.cameras;
  for (int i = 0; i < reconstruction.image_count(); ++i) {
    if (bundle->variation_columns[i] < 0) continue;
    for (int index = 0; index < ImageVariation::kParameterCount; ++index) {
      add_column(i, bundle->variation_columns[i] + index, kGroupByParameter[index],
                 cameras.images[i].variation[index],
                 CanVary(*reconstruction.view_graph, cameras, i, index));
    }
    add_column(i,
               bundle->calibration_columns[cameras.images[i].calibration_index] +
                   Calibration::kReadoutTime,
               kReadoutGroup,
               reconstruction.GetCalibration(i).parameters[Calibration::kReadoutTime],
               CanEstimateReadoutTime(reconstruction, i));
  }
  std::vector<int> other_columns;
  for (int column = 0; column < std::ssize(is_marginalized); ++column) {
    if (is_marginalized[column]) other_columns.push_back(column);
  }
  const Eigen::MatrixXd hessian = bundle->system.hessian;
  const Eigen::VectorXd& gradient = bundle->system.gradient;
  const Eigen::MatrixXd coupling = hessian(other_columns, tested_columns);
  const Eigen::MatrixXd elimination =
      hessian(other_columns, other_columns).ldlt().solve(coupling).transpose();
  likelihood.hessian = hessian(tested_columns, tested_columns) - elimination * coupling;
  likelihood.gradient =
      gradient(tested_columns) - elimination * gradient(other_columns) -
      likelihood.hessian * Eigen::VectorXd::Map(values.data(), std::ssize(values));
  return likelihood;
}

}  // namespace

bool CanVary(const ViewGraph& view_graph, const CameraSet& cameras, int image_index,
             int parameter_index) {
  const ViewGraphImage& image = view_graph.images[image_index];
  const CameraPrior& prior = view_graph.cameras[image.camera_index];
  if (cameras.calibrations[cameras.images[image_index].calibration_index].projection ==
      Projection::kEquirectangular)
    return false;
  if (kGroupByParameter[parameter_index] == kShutterRotationGroup) return prior.readout_time_s != 0;
  // In COLMAP's format, a rig's sensor is one camera.
  return !image.rig_slot &&
         !(parameter_index == ImageVariation::kZoom && prior.is_focal_length_fixed);
}

bool SelectVariations(std::span<const Track> tracks, Reconstruction& reconstruction) {
  // Clusters keep the time linear in the image count.
  constexpr int kMaxClusterImageCount = 32;
  constexpr double kMaxStddevRatio = 3;  // A smaller change of a prior hardly moves the solution.
  const std::vector<std::vector<Track>> clusters =
      SplitTracksByImageCluster(tracks, reconstruction.image_count(), kMaxClusterImageCount);
  // Not in parallel: Ceres evaluates in the parameter blocks, and the calibrations are shared.
  std::vector<VariationLikelihood> likelihoods;
  likelihoods.reserve(clusters.size());
  for (const std::vector<Track>& cluster : clusters)
    likelihoods.push_back(ComputeLikelihood(cluster, reconstruction));
  CameraSet& cameras = reconstruction.cameras;
  // A linearization far from the solution cannot tell which images differ.
  const bool is_adjusted = std::ranges::any_of(cameras.images, &ImageCamera::HasVariation);
  const std::vector<GroupStddevs> stddevs =
      MaximizeEvidence(likelihoods, reconstruction.image_count(), is_adjusted);

  bool has_changed = false;
  for (int i = 0; i < reconstruction.image_count(); ++i) {
    ImageCamera& camera = cameras.images[i];
    for (int index = 0; index < ImageVariation::kParameterCount; ++index) {
      const double stddev = CanVary(*reconstruction.view_graph, cameras, i, index)
                                ? stddevs[i][kGroupByParameter[index]]
                                : 0;
      const auto [min_stddev, max_stddev] =
          std::minmax({stddev, std::exchange(camera.variation_stddevs[index], stddev)});
      has_changed = has_changed || max_stddev > kMaxStddevRatio * min_stddev;
      if (stddev == 0) camera.variation[index] = 0;
    }
    if (!CanEstimateReadoutTime(reconstruction, i)) continue;
    Calibration& calibration = cameras.calibrations[camera.calibration_index];
    const bool has_readout_time = stddevs[i][kReadoutGroup] > 0;
    has_changed = std::exchange(calibration.should_refine_readout_time, has_readout_time) !=
                      has_readout_time ||
                  has_changed;
    if (!has_readout_time) calibration.parameters[Calibration::kReadoutTime] = 0;
  }
  return has_changed;
}

}  // namespace relievo
