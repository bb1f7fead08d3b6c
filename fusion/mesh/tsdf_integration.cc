#include <algorithm>
#include <iterator>
#include <ranges>
#include <vector>

#include "fusion/mesh/tsdf_volume.h"
#include "relievo/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fusion/mesh/tsdf_integration.cc"
#include <hwy/foreach_target.h>

#include "fusion/points/depth_channels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

constexpr float kTruncationVoxels = 2.3F;
// Maximum depth of a voxel behind the surface, in truncation distances. Greater than 1 because the
// distance along the ray exceeds the distance to a slanted surface.
constexpr float kMaxDepthBehindSurface = 1.5F;
// Free space has the largest distance. At full weight, one view that omits a pole would outweigh
// all those that measure it.
constexpr float kFreeSpaceWeight = 0.2F;

// `first_voxel_in_cam` is the center of voxel 0. The columns of `voxel_axes_in_cam` are the steps
// between adjacent voxels. The padding of each normal of `depth_map` holds its confidence.
void IntegrateBlock(const PinholeCamera& camera, const DepthMap& depth_map,
                    const Eigen::Vector3f& first_voxel_in_cam,
                    const Eigen::Matrix3f& voxel_axes_in_cam, float voxel_size_footprints,
                    VoxelBlock& block) {
  const auto splat = [](double value) HWY_ATTR { return Splat(static_cast<float>(value)); };
  const Floats inverse_voxel_size = Splat(1 / voxel_axes_in_cam.col(0).norm());
  const Floats fx = splat(camera.fx), fy = splat(camera.fy);
  const Floats cx = splat(camera.cx - 0.5), cy = splat(camera.cy - 0.5);
  for (int v = 0; v < kVoxelsPerBlock; v += kFloatLanes) {
    const Ints index = hn::Iota(kI, 0) + hn::Set(kI, v);
    const Ints coordinate_mask = hn::Set(kI, kVoxelBlockSize - 1);
    const Floats3 point =
        ApplyAffine(voxel_axes_in_cam,
                    {hn::ConvertTo(kF, index & coordinate_mask),
                     hn::ConvertTo(kF, hn::ShiftRight<3>(index) & coordinate_mask),
                     hn::ConvertTo(kF, hn::ShiftRight<6>(index))},
                    Splat3(first_voxel_in_cam));
    const ImageProjection projection(
        {point.x * fx + point.z * cx, point.y * fy + point.z * cy, point.z}, camera.width,
        camera.height, 0.5F);
    const Ints pixel_index = ComputePixelIndex(projection.x, projection.y, camera.width);
    const Floats depth = hn::IfThenElseZero(projection.is_inside,
                                            GatherLanes(kF, depth_map.depth.begin(), pixel_index));
    const Floats projective_distance = (depth - point.z) * inverse_voxel_size;
    // Ratio of the target voxel size of a precise pixel to the voxel size of this block.
    const Floats precise_ratio = depth * inverse_voxel_size * Splat(voxel_size_footprints) / fx;
    // Gathers dominate the time, so voxels behind the widest possible band skip the others.
    const Floats max_depth_behind = Splat(kMaxDepthBehindSurface * kTruncationVoxels) *
                                    hn::Max(precise_ratio * Splat(kMaxFootprintScale), Splat(1));
    if (hn::AllFalse(kF,
                     hn::And(depth > Splat(0), projective_distance > hn::Neg(max_depth_behind))))
      continue;
    const Floats stddev = GatherStddev(depth_map, pixel_index);
    const Floats footprint_scale = hn::Clamp(stddev * Splat(1 / kMaxPreciseStddevFootprints),
                                             Splat(1), Splat(kMaxFootprintScale));
    const Floats scale_ratio = precise_ratio * footprint_scale;
    const Floats truncation = Splat(kTruncationVoxels) * hn::Max(scale_ratio, Splat(1));
    const auto is_valid =
        hn::And(scale_ratio > Splat(0.7F / (1 << kHoleFillingLevelCount)),
                projective_distance > Splat(-kMaxDepthBehindSurface) * truncation);
    if (hn::AllFalse(kF, is_valid)) continue;

    const Ints packed_normal =
        GatherLanes(kI, reinterpret_cast<const int32_t*>(depth_map.normals.begin()), pixel_index);
    const Floats3 normal = UnpackNormals(packed_normal);
    const Floats confidence = ExtractByte<3>(packed_normal);
    const Floats3 ray{(hn::Round(projection.x) - cx) / fx, (hn::Round(projection.y) - cy) / fy,
                      Splat(1)};
    const Floats cos_incidence = hn::Neg(normal.Dot(ray));  // Scaled by the length of `ray`.
    const Floats plane_distance = (normal.Dot(point) + cos_incidence * depth) * inverse_voxel_size;

    const auto is_near_surface =
        hn::And(hn::Abs(plane_distance) < truncation, projective_distance < Splat(3) * truncation);
    const auto is_free_space = hn::AndNot(is_near_surface, projective_distance > Splat(0));
    // The weight falls off behind the surface, where the distance is extrapolated, and with the
    // squared footprint of a lower-resolution view or an imprecise pixel.
    const Floats falloff =
        hn::Min(Splat(1), Splat(1.25F) + Splat(1.2F) * plane_distance / truncation);
    const Floats geometric_weight =
        hn::IfThenElse(is_near_surface, falloff * hn::Max(cos_incidence, Splat(0.1F)),
                       hn::IfThenElseZero(is_free_space, Splat(kFreeSpaceWeight)));
    const Floats clamped_scale = hn::Max(scale_ratio, Splat(0.5F) * footprint_scale);
    const Floats weight = hn::IfThenElseZero(
        is_valid, geometric_weight * confidence / (clamped_scale * clamped_scale));
    const Floats truncated_distance =
        hn::IfThenElse(is_near_surface, plane_distance, Splat(kTruncationVoxels));
    StoreFloats(hn::MulAdd(weight, truncated_distance, LoadFloats(&block.distance[v])),
                &block.distance[v]);
    StoreFloats(weight + LoadFloats(&block.weight[v]), &block.weight[v]);
    const auto is_observed =
        hn::And(hn::And(hn::And(is_valid, is_near_surface), scale_ratio > Splat(0.5F)),
                hn::Abs(projective_distance) < truncation);
    StoreFloats(hn::IfThenElse(is_observed, Splat(1), LoadFloats(&block.is_observed[v])),
                &block.is_observed[v]);
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(IntegrateBlock);

void IntegrateDepthMap(const ViewSource& source, int view_index, TsdfVolume& volume) {
  const Octree& octree = volume.octree();
  const VoxelGrid& grid = octree.grid();
  const PinholeCamera& camera = source.GetViews()[view_index].camera;
  const Pose& cam_from_world = source.GetViews()[view_index].cam_from_world;
  const Eigen::Matrix3d rotation = cam_from_world.rotation.toRotationMatrix();
  const Eigen::Vector3d origin_in_cam = cam_from_world * grid.origin;
  std::vector<int> visible_blocks;
  std::ranges::copy_if(volume.block_indices(), std::back_inserter(visible_blocks),
                       [&](int block_index) {
                         return camera.IntersectsFrustum(
                             origin_in_cam + rotation * octree.ComputeBlockCenter(block_index),
                             grid.GetVoxelSize(octree.key(block_index).level) * kVoxelBlockSize);
                       });
  if (visible_blocks.empty()) return;
  DepthMap depth_map = source.ReadDepthMap(view_index);
  for (auto&& [normal, confidence] : std::views::zip(depth_map.normals, depth_map.confidence))
    normal.padding = static_cast<int8_t>(confidence);
  ParallelFor(static_cast<int>(visible_blocks.size()), [&](int i) {
    const BlockKey& key = octree.key(visible_blocks[i]);
    const Eigen::Matrix3d voxel_axes_in_cam = rotation * grid.GetVoxelSize(key.level);
    const Eigen::Array3d first_voxel = key.position().cast<double>() * kVoxelBlockSize;
    HWY_DYNAMIC_DISPATCH(IntegrateBlock)
    (camera, depth_map,
     (origin_in_cam + voxel_axes_in_cam * (first_voxel + 0.5).matrix()).cast<float>(),
     voxel_axes_in_cam.cast<float>(), static_cast<float>(grid.voxel_size_footprints),
     volume.block(visible_blocks[i]));
  });
}

}  // namespace relievo
#endif
