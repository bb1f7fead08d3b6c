#include <algorithm>
#include <cmath>

#include "mvs/src/cubic_basis.h"
#include "relievo/core/parallel.h"
#include "relievo/mvs/depth_correction.h"

namespace relievo {
namespace {

// Interpolates bilinearly at the zero-based `pixel`. Returns the inverse of `nearest_depth` beside
// a hole or a depth discontinuity.
float SampleContinuousInverseDepth(const Image<float>& depth, const Eigen::Array2f& pixel,
                                   float nearest_depth) {
  constexpr float kMaxRelativeDepthRange = 0.02F;
  const Eigen::Array2i last_pixel(depth.width() - 1, depth.height() - 1);
  const Eigen::Array2i low = pixel.cast<int>().min(last_pixel - 1).max(0);
  const Eigen::Array2i high = (low + 1).min(last_pixel);
  const Eigen::Array4f depths(depth(low.x(), low.y()), depth(high.x(), low.y()),
                              depth(low.x(), high.y()), depth(high.x(), high.y()));
  if (depths.maxCoeff() - depths.minCoeff() > kMaxRelativeDepthRange * nearest_depth)
    return 1 / nearest_depth;
  const Eigen::Array2f t = pixel - low.cast<float>();
  const Eigen::Array4f weights((1 - t.x()) * (1 - t.y()), t.x() * (1 - t.y()), (1 - t.x()) * t.y(),
                               t.x() * t.y());
  return (weights / depths).sum();
}

// The inverse depth of a plane is linear in the pixel, and its normal follows from the gradient.
// `offset_gradient` is that of `correction.inverse_depth_offset`, per pixel.
PackedNormal CorrectNormal(const DepthCorrection& correction, PackedNormal packed_normal,
                           const Eigen::Vector3f& old_ray, float old_inverse_depth,
                           const Eigen::Vector3f& new_ray, float new_inverse_depth,
                           const Eigen::Array2f& offset_gradient) {
  const Eigen::Vector3f old_normal(packed_normal.x, packed_normal.y, packed_normal.z);
  const Eigen::Array2f old_focal_length_px(correction.old_camera.fx, correction.old_camera.fy);
  const Eigen::Array2f new_focal_length_px(correction.new_camera.fx, correction.new_camera.fy);
  // Every term is multiplied by this factor, which is 0 for a grazing plane.
  const float normal_dot_ray = old_normal.dot(old_ray);
  const Eigen::Array2f scaled_old_gradient = correction.inverse_depth_scale * old_inverse_depth *
                                             old_normal.head<2>().array() / old_focal_length_px;
  Eigen::Vector3f normal;
  normal.head<2>() = new_focal_length_px * (scaled_old_gradient + normal_dot_ray * offset_gradient);
  normal.z() = normal_dot_ray * new_inverse_depth - normal.head<2>().dot(new_ray.head<2>());
  const Eigen::Array3i packed = (127 * normal.normalized()).array().round().cast<int>();
  return {static_cast<int8_t>(packed.x()), static_cast<int8_t>(packed.y()),
          static_cast<int8_t>(packed.z()), 0};
}

void CorrectDepthRow(const DepthCorrection& correction, const DepthMap& old_map, int y,
                     DepthMap& new_map) {
  const PinholeCamera &old_camera = correction.old_camera, &new_camera = correction.new_camera;
  const Eigen::Vector4f y_basis = ComputeCubicBasis(static_cast<float>(y), new_camera.height);
  // Cubic polynomials of x.
  const Eigen::Vector4f x_offset = correction.pixel_offset[0] * y_basis;
  const Eigen::Vector4f y_offset = correction.pixel_offset[1] * y_basis;
  const Eigen::Vector4f inverse_depth_offset = correction.inverse_depth_offset * y_basis;
  const Eigen::Vector4f inverse_depth_y_slope =
      correction.inverse_depth_offset * DifferentiateCubicBasis(y_basis, new_camera.height);
  for (int x = 0; x < new_camera.width; ++x) {
    const Eigen::Vector4f x_basis = ComputeCubicBasis(static_cast<float>(x), new_camera.width);
    const Eigen::Array2f old_pixel =
        Eigen::Array2f(x, y) + Eigen::Array2f(x_offset.dot(x_basis), y_offset.dot(x_basis));
    const Eigen::Array2f corner_based_pixel = old_pixel + 0.5F;
    if (!((corner_based_pixel >= 0).all() &&
          (corner_based_pixel < Eigen::Array2f(old_camera.width, old_camera.height)).all()))
      continue;
    const Eigen::Array2i nearest = corner_based_pixel.cast<int>();
    const float nearest_depth = old_map.depth(nearest.x(), nearest.y());
    if (!(nearest_depth > 0)) continue;
    const float old_inverse_depth =
        SampleContinuousInverseDepth(old_map.depth, old_pixel, nearest_depth);
    const float new_inverse_depth =
        correction.inverse_depth_scale * old_inverse_depth + inverse_depth_offset.dot(x_basis);
    if (!(new_inverse_depth > 0)) continue;
    new_map.depth(x, y) = 1 / new_inverse_depth;
    new_map.confidence(x, y) = old_map.confidence(nearest.x(), nearest.y());
    new_map.normals(x, y) =
        CorrectNormal(correction, old_map.normals(nearest.x(), nearest.y()),
                      old_camera.GetRay(nearest.x(), nearest.y()).cast<float>(), old_inverse_depth,
                      new_camera.GetRay(x, y).cast<float>(), new_inverse_depth,
                      {inverse_depth_offset.dot(DifferentiateCubicBasis(x_basis, new_camera.width)),
                       inverse_depth_y_slope.dot(x_basis)});
  }
}

DepthMap CorrectDepthLevel(const DepthCorrection& correction, const DepthMap& depth_map) {
  const int width = correction.new_camera.width, height = correction.new_camera.height;
  DepthMap result{.depth = {width, height, 0},
                  .confidence = {width, height, 0},
                  .normals = {width, height, {}}};
  ParallelFor(height, [&](int y) { CorrectDepthRow(correction, depth_map, y, result); });
  return result;
}

}  // namespace

DepthMap ApplyDepthCorrection(const DepthCorrection& correction, const DepthMap& depth_map) {
  DepthMap result = CorrectDepthLevel(correction, depth_map);
  DepthCorrection level_correction = correction;
  for (const DepthMap& level : depth_map.coarser_levels) {
    level_correction.old_camera = level_correction.old_camera.Downsample2x();
    level_correction.new_camera = level_correction.new_camera.Downsample2x();
    for (Eigen::Matrix4f& offset : level_correction.pixel_offset) offset /= 2;
    result.coarser_levels.push_back(CorrectDepthLevel(level_correction, level));
  }
  return result;
}

}  // namespace relievo
