// Compares the depth maps of two views. Compiled once per Highway target.
#if defined(RELIEVO_FUSION_DEPTH_COMPARISON_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_FUSION_DEPTH_COMPARISON_INL_H_
#undef RELIEVO_FUSION_DEPTH_COMPARISON_INL_H_
#else
#define RELIEVO_FUSION_DEPTH_COMPARISON_INL_H_
#endif

#include "fusion/points/depth_channels-inl.h"
#include "relievo/core/depth_map.h"
#include "relievo/core/parallel.h"
#include "relievo/core/vector-inl.h"
#include "relievo/core/view.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// Interpolates `depths` bilinearly at `projection`. Returns `nearest_depth` where the four samples
// span a depth discontinuity.
HWY_INLINE Floats SampleDepth(const Image<float>& depths, const ImageProjection& projection,
                              Floats nearest_depth) {
  const Floats left =
      hn::Min(hn::Floor(projection.x), Splat(static_cast<float>(depths.width() - 2)));
  const Floats top =
      hn::Min(hn::Floor(projection.y), Splat(static_cast<float>(depths.height() - 2)));
  const Ints index = ComputePixelIndex(left, top, depths.width());
  const Floats top_left = GatherLanes(kF, depths.Row(0), index);
  const Floats top_right = GatherLanes(kF, depths.Row(0) + 1, index);
  const Floats bottom_left = GatherLanes(kF, depths.Row(1), index);
  const Floats bottom_right = GatherLanes(kF, depths.Row(1) + 1, index);
  const Floats depth_range =
      hn::Max(hn::Max(top_left, top_right), hn::Max(bottom_left, bottom_right)) -
      hn::Min(hn::Min(top_left, top_right), hn::Min(bottom_left, bottom_right));
  return hn::IfThenElse(
      depth_range < nearest_depth * Splat(0.02F),
      Lerp(Lerp(top_left, top_right, projection.x - left),
           Lerp(bottom_left, bottom_right, projection.x - left), projection.y - top),
      nearest_depth);
}

HWY_INLINE void AddWhere(hn::Mask<FloatTag> mask, Floats term, float* sum) {
  StoreFloats(LoadFloats(sum) + hn::IfThenElseZero(mask, term), sum);
}

// One vector of reference pixels, and the surface that a source view has at their projections.
struct DepthComparison {
  hn::Mask<FloatTag>
      is_valid;  // Both views have a depth. The values of other lanes are unspecified.
  Floats depth;
  Ints source_index;    // Of the nearest source pixel.
  Floats source_depth;  // Of that pixel.
  // The size of a pixel of each view at the reference point, in units of length.
  Floats footprint, source_footprint;
  // The distance of the source's point behind the tangent plane of the reference pixel.
  Floats residual;
  Floats relative_depth_per_residual;  // Converts `residual` to a change of `depth`.
  Floats squared_sine;                 // Of the triangulation angle.
};

class DepthComparator {
 public:
  DepthComparator(const View& reference_view, const DepthMap& reference, const View& source_view,
                  const DepthMap& source)
      : camera_(reference_view.camera),
        reference_(&reference),
        source_(&source),
        transfer_(reference_view, source_view),
        source_center_(
            (reference_view.cam_from_world * source_view.cam_from_world.Center()).cast<float>()),
        source_inverse_fx_(static_cast<float>(1 / source_view.camera.fx)) {}

  // Calls `visit(x, y, comparison)` for each vector that has a valid lane. The rows are
  // visited concurrently.
  template <typename Visitor>
  void CompareRows(Visitor visit) const {
    if (source_->depth.width() < 2 || source_->depth.height() < 2) return;
    // The compiler can prove that stores do not alias a local copy.
    ParallelFor(camera_.height,
                [&](int y) HWY_ATTR { DepthComparator(*this).CompareRow(y, visit); });
  }

 private:
  template <typename Visitor>
  HWY_INLINE void CompareRow(int y, Visitor visit) const {
    const Eigen::Vector3f first_ray = camera_.GetRay(0, y).cast<float>();
    const Floats inverse_fx = Splat(static_cast<float>(1 / camera_.fx));
    const Floats3 source_center = Splat3(source_center_);
    for (int x = 0; x < camera_.width; x += kFloatLanes) {
      const Floats depth = LoadFloats(&reference_->depth(x, y));
      const Floats column = GetColumnIndices(x);
      auto is_valid = hn::And(depth > Splat(0), column < Splat(static_cast<float>(camera_.width)));
      if (hn::AllFalse(kF, is_valid)) continue;
      const Floats inverse_depth = Splat(1) / depth;
      const Floats3 homogeneous_pixel = ApplyAffine(
          transfer_.infinite_homography, {column, Splat(static_cast<float>(y)), Splat(1)},
          ScaleVector(Splat3(transfer_.epipole), inverse_depth));
      const ImageProjection projection(homogeneous_pixel, source_->depth.width(),
                                       source_->depth.height(), 0.5F);
      is_valid = hn::And(is_valid, projection.is_inside);
      if (hn::AllFalse(kF, is_valid)) continue;
      const Ints index = ComputePixelIndex(projection.x, projection.y, source_->depth.width());
      const Floats nearest_depth = GatherLanes(kF, source_->depth.begin(), index);
      is_valid = hn::And(is_valid, nearest_depth > Splat(0));
      if (hn::AllFalse(kF, is_valid)) continue;

      // The distance of each camera from the tangent plane converts a relative depth error along
      // its ray to a point-to-plane residual.
      const Floats expected_depth = homogeneous_pixel.z * depth;
      const Floats relative_depth_error =
          SampleDepth(source_->depth, projection, nearest_depth) / expected_depth - Splat(1);
      const Floats3 normal = UnpackNormals(
          hn::LoadU(kI, reinterpret_cast<const int32_t*>(&reference_->normals(x, y))));
      const Floats3 ray{hn::MulAdd(column, inverse_fx, Splat(first_ray.x())), Splat(first_ray.y()),
                        Splat(1)};
      const Floats source_plane_distance = hn::Max(
          normal.Dot(source_center) - normal.Dot(ray) * depth, Splat(0.3F) * expected_depth);
      const Floats3 source_ray{ray.x * depth - source_center.x, ray.y * depth - source_center.y,
                               depth - source_center.z};
      const Floats squared_cosine =
          source_ray.Dot(ray) * source_ray.Dot(ray) / (source_ray.Dot(source_ray) * ray.Dot(ray));
      visit(x, y,
            DepthComparison{is_valid, depth, index, nearest_depth, depth * inverse_fx,
                            expected_depth * Splat(source_inverse_fx_),
                            relative_depth_error * source_plane_distance,
                            inverse_depth / hn::Max(hn::Neg(normal.Dot(ray)), Splat(0.2F)),
                            hn::Max(Splat(0), Splat(1) - squared_cosine)});
    }
  }

  PinholeCamera camera_;
  const DepthMap* reference_;
  const DepthMap* source_;
  PixelTransfer transfer_;
  Eigen::Vector3f source_center_;  // In the frame of the reference camera.
  float source_inverse_fx_;
};

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
