#include "pipeline/control/marking_scene.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "pipeline/stages/tie_point_gsd.h"
#include "relievo/core/mirrored_cameras.h"
#include "relievo/core/point_statistics.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

struct TiePointNeighbor {
  double distance;  // Any measure that increases with it.
  size_t index;
};

void KeepNearestNeighbors(std::vector<TiePointNeighbor>& neighbors) {
  constexpr ptrdiff_t kNeighborCount = 16;
  const auto end = neighbors.begin() + std::min(kNeighborCount, std::ssize(neighbors));
  std::ranges::partial_sort(neighbors, end, {}, &TiePointNeighbor::distance);
  neighbors.erase(end, neighbors.end());
}

// Robustly fits z = a x + b y + c to `samples`, and returns c.
double InterpolateAtOrigin(std::span<const Eigen::Vector3d> samples) {
  constexpr int kIterationCount = 8;
  constexpr double kRidgeFraction = 1e-3;  // Decides the slope across collinear samples.
  Eigen::Vector3d coefficients(0, 0, ComputeMedianPoint(samples).z());
  const double min_scale = 1e-6 * coefficients.z();
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    std::vector<double> errors;
    for (const Eigen::Vector3d& sample : samples)
      errors.push_back(std::abs(coefficients.dot(sample.head<2>().homogeneous()) - sample.z()));
    const double scale = std::max(ComputeMedian(errors), min_scale);
    Eigen::Matrix3d normal_matrix = Eigen::Matrix3d::Zero();
    Eigen::Vector3d rhs = Eigen::Vector3d::Zero();
    for (size_t i = 0; i < samples.size(); ++i) {
      const Eigen::Vector3d row = samples[i].head<2>().homogeneous();
      const double weight = 1 / (1 + std::pow(errors[i] / scale, 2));
      normal_matrix += weight * row * row.transpose();
      rhs += weight * samples[i].z() * row;
    }
    normal_matrix.diagonal().head<2>().array() +=
        kRidgeFraction * normal_matrix.diagonal().head<2>().sum() + 1e-12;
    coefficients = normal_matrix.inverse() * rhs;
  }
  return coefficients.z();
}

}  // namespace

std::optional<Eigen::Vector2d> MarkingImage::ProjectPoint(const Eigen::Vector3d& point) const {
  const Eigen::Vector3d point_in_cam = cam_from_world * point;
  if (!field_of_view->IsWithinMaxAngle(point_in_cam)) return std::nullopt;
  Eigen::Vector2d pixel = ProjectWithRollingShutter(field_of_view->intrinsics(), size.height,
                                                    shutter_motion, point_in_cam);
  if (!pixel.allFinite()) return std::nullopt;
  if (is_mirrored) pixel.x() = size.width - pixel.x();
  return pixel;
}

std::optional<Eigen::Vector2d> MarkingImage::ProjectIntoRaster(const Eigen::Vector3d& point) const {
  std::optional<Eigen::Vector2d> pixel = ProjectPoint(point);
  if (pixel && !field_of_view->ContainsPixel(*pixel)) pixel.reset();
  return pixel;
}

std::optional<PixelRay> MarkingImage::ComputeRay(Eigen::Vector2d pixel) const {
  if (is_mirrored) pixel.x() = size.width - pixel.x();
  const std::optional<Eigen::Vector3d> bearing = ComputeBearing(field_of_view->intrinsics(), pixel);
  if (!bearing) return std::nullopt;
  // Inverts `ToRowFrame` to first order.
  const double readout_fraction = pixel.y() / size.height - 0.5;
  const Pose world_from_cam = cam_from_world.Inverse();
  return PixelRay{
      world_from_cam * (readout_fraction * shutter_motion.translation),
      world_from_cam.rotation *
          (*bearing + readout_fraction * shutter_motion.rotation_rad.cross(*bearing)).normalized()};
}

double MarkingImage::ComputeReprojectionError(const Eigen::Vector2d& pixel,
                                              const Eigen::Vector3d& point) const {
  const std::optional<Eigen::Vector2d> projection = ProjectPoint(point);
  if (!projection) return NAN;
  Eigen::Vector2d error_px = *projection - pixel;
  if (field_of_view->intrinsics().projection == Projection::kEquirectangular)
    error_px.x() = std::remainder(error_px.x(), size.width);
  return error_px.norm();
}

MarkingScene::MarkingScene(SparseModel model, const Eigen::Vector3d& up) : up_(up) {
  const std::set<std::string> mirrored_names = DecodeMirroredCameras(model);
  gsd_ = ComputeTiePointGsd(model, 0.5);
  std::map<uint32_t, std::vector<uint32_t>> tie_point_indices_by_image_id;
  for (const auto& [point_id, point] : model.points) {
    for (const TrackElement& element : point.track)
      tie_point_indices_by_image_id[element.image_id].push_back(tie_points_.size());
    tie_points_.push_back(point.position);
  }
  std::map<uint32_t, std::shared_ptr<const FieldOfView>> fields_of_view;
  for (const auto& [camera_id, camera] : model.cameras)
    fields_of_view[camera_id] = std::make_shared<FieldOfView>(camera);
  std::vector<Eigen::Vector3d> camera_centers;
  for (const auto& [image_id, image] : model.images) {
    const Camera& camera = model.cameras.at(image.camera_id);
    images_.push_back({.name = image.name,
                       .size = {camera.width, camera.height},
                       .cam_from_world = image.cam_from_world,
                       .shutter_motion = image.shutter_motion.value_or(ShutterMotion()),
                       .is_mirrored = mirrored_names.contains(image.name),
                       .field_of_view = fields_of_view.at(image.camera_id),
                       .tie_point_indices = std::move(tie_point_indices_by_image_id[image_id])});
    camera_centers.push_back(image.cam_from_world.Center());
  }
  std::ranges::sort(images_, {}, &MarkingImage::name);
  center_ = ComputeMedianPoint(tie_points_.empty() ? camera_centers : tie_points_);
}

const MarkingImage* MarkingScene::FindImage(std::string_view name) const {
  const auto image = std::ranges::lower_bound(images_, name, {}, &MarkingImage::name);
  return image != images_.end() && image->name == name ? &*image : nullptr;
}

std::optional<double> MarkingScene::IntersectSurface(const MarkingImage& image,
                                                     const PixelRay& ray) const {
  std::vector<TiePointNeighbor> neighbors;
  neighbors.reserve(image.tie_point_indices.size());
  for (const uint32_t index : image.tie_point_indices)
    neighbors.push_back(
        {-ray.direction.dot((tie_points_[index] - ray.origin).normalized()), index});
  if (neighbors.empty()) return std::nullopt;
  KeepNearestNeighbors(neighbors);
  // On a plane, the inverse distance is linear in the direction.
  const Eigen::Vector3d axis1 = ray.direction.unitOrthogonal(), axis2 = ray.direction.cross(axis1);
  std::vector<Eigen::Vector3d> samples;
  for (const TiePointNeighbor& neighbor : neighbors) {
    const Eigen::Vector3d offset = tie_points_[neighbor.index] - ray.origin;
    samples.emplace_back(Eigen::Vector3d(axis1.dot(offset), axis2.dot(offset), 1) / offset.norm());
  }
  constexpr double kMaxExtrapolationFactor = 2;
  const double median = ComputeMedianPoint(samples).z();
  return 1 / std::clamp(InterpolateAtOrigin(samples), median / kMaxExtrapolationFactor,
                        median * kMaxExtrapolationFactor);
}

std::optional<Eigen::Array2d> MarkingScene::FindSurfaceHeightRange(
    const Eigen::Vector3d& point) const {
  constexpr size_t kMaxSampleCount = 50'000;
  if (tie_points_.empty()) return std::nullopt;
  std::vector<TiePointNeighbor> neighbors;
  for (size_t i = 0; i < tie_points_.size(); i += 1 + tie_points_.size() / kMaxSampleCount)
    neighbors.push_back({up_.cross(tie_points_[i] - point).squaredNorm(), i});
  KeepNearestNeighbors(neighbors);
  std::vector<double> heights;
  heights.reserve(neighbors.size());
  for (const TiePointNeighbor& neighbor : neighbors)
    heights.push_back(up_.dot(tie_points_[neighbor.index]));
  return Eigen::Array2d(ComputeQuantile(heights, 0.15), ComputeQuantile(heights, 0.85));
}

TriangulatedMarker MarkingScene::TriangulateMarks(std::span<const MarkerObservation> marks) const {
  // The mapper represents only its own camera models, so each ray becomes the optical axis of a
  // pinhole camera with the resolution of its image.
  SparseModel ray_model;
  Marker marker;
  for (const MarkerObservation& mark : marks) {
    MarkerObservation& observation = marker.observations.emplace_back(
        std::to_string(marker.observations.size()), Eigen::Vector2d::Zero());
    const MarkingImage* image = FindImage(mark.image_name);
    const std::optional<PixelRay> ray = image ? image->ComputeRay(mark.pixel) : std::nullopt;
    if (!ray) continue;
    const auto id = static_cast<uint32_t>(ray_model.images.size() + 1);
    const auto [width, height] = image->size;
    const double focal_length_px = image->focal_length_px();
    observation.pixel << width / 2.0, height / 2.0;
    ray_model.cameras[id] = {CameraModel::kPinhole,
                             width,
                             height,
                             {focal_length_px, focal_length_px, width / 2.0, height / 2.0}};
    const Eigen::Vector3d right = ray->direction.unitOrthogonal();
    Eigen::Matrix3d world_from_cam;
    world_from_cam << right, ray->direction.cross(right), ray->direction;
    ray_model.images[id] = {observation.image_name, id,
                            Pose{Eigen::Quaterniond(world_from_cam), ray->origin}.Inverse()};
  }
  if (ray_model.images.size() < 2)
    return {{}, std::vector<double>(marks.size(), NAN), std::vector<bool>(marks.size())};
  return TriangulateMarkers(ray_model, {&marker, 1})[0];
}

}  // namespace relievo
