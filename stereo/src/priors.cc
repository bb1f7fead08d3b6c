#include "relievo/stereo/priors.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "relievo/core/resample.h"
#include "relievo/stereo/gradient_integration.h"
#include "stereo/internal/plane_prior.h"

namespace relievo {
namespace {

// Forward-warps a left disparity map into the right image. Of the left pixels that map to one right
// pixel, the nearest has the largest x and is written last, so no z-buffer is needed.
Image<float> WarpToRightImage(const Image<float>& surface) {
  Image<float> warped_surface(surface.width(), surface.height(), NAN);
  const auto width = static_cast<float>(surface.width());
  for (int y = 0; y < surface.height(); ++y) {
    for (int x = 0; x + 1 < surface.width(); ++x) {
      const float begin_x = static_cast<float>(x) - surface(x, y);
      const float end_x = static_cast<float>(x + 1) - surface(x + 1, y);
      if (!(end_x > begin_x && end_x < begin_x + 3 && end_x >= 0 && begin_x < width)) continue;
      for (int right_x = static_cast<int>(std::max(0.0F, std::ceil(begin_x)));
           static_cast<float>(right_x) <= std::min(end_x, width - 1); ++right_x) {
        const float fraction = (static_cast<float>(right_x) - begin_x) / (end_x - begin_x);
        warped_surface(right_x, y) = surface(x, y) + fraction * (surface(x + 1, y) - surface(x, y));
      }
    }
  }
  return warped_surface;
}

// Regresses the label differences of `coarse` around (`center_x`, `center_y`) on those of the
// nearest surface. Returns whether the regression coefficient is below `kMinCoefficient`.
bool IsPriorInconsistent(const LabelMap& coarse, const PriorSurfaces& surfaces, int center_x,
                         int center_y) {
  constexpr int kStepPx = 6;
  constexpr float kMinCoefficient = 0.1F;
  constexpr int kRadiusPx = 3 * kStepPx;
  constexpr float kMaxDifference = kStepPx;  // A larger difference is a discontinuity.
  const auto get_coarse_prior = [](const Image<float>& surface, int x, int y) {
    return surface.AtClamped(2 * x, 2 * y) / 2;
  };
  const Image<float>& nearest_surface =
      *std::ranges::min_element(surfaces, {}, [&](const Image<float>& surface) {
        return std::fmin(std::abs(get_coarse_prior(surface, center_x, center_y) -
                                  coarse.label.AtClamped(center_x, center_y)),
                         1e9F);
      });
  float product_sum = 0, prior_squared_sum = 0;
  for (int y = center_y - kRadiusPx; y < center_y + kRadiusPx; y += kStepPx / 2) {
    for (int x = center_x - kRadiusPx; x < center_x + kRadiusPx; x += kStepPx / 2) {
      for (const auto& [dx, dy] : {std::pair(kStepPx, 0), std::pair(0, kStepPx)}) {
        const float label_difference =
            coarse.label.AtClamped(x + dx, y + dy) - coarse.label.AtClamped(x, y);
        const float prior_difference = get_coarse_prior(nearest_surface, x + dx, y + dy) -
                                       get_coarse_prior(nearest_surface, x, y);
        if (!(std::abs(label_difference) < kMaxDifference &&
              std::abs(prior_difference) < kMaxDifference))
          continue;
        product_sum += label_difference * prior_difference;
        prior_squared_sum += prior_difference * prior_difference;
      }
    }
  }
  return product_sum < kMinCoefficient * prior_squared_sum;
}

}  // namespace

void InvalidateInconsistentSurfaces(const LabelMap& coarse, PriorSurfaces& surfaces) {
  const int width = surfaces[0].width();
  const int height = surfaces[0].height();
  for (int tile_y = 0; tile_y < height; tile_y += kTileSize) {
    for (int tile_x = 0; tile_x < width; tile_x += kTileSize) {
      if (!IsPriorInconsistent(coarse, surfaces, tile_x / 2 + kTileSize / 4,
                               tile_y / 2 + kTileSize / 4))
        continue;
      for (Image<float>& surface : surfaces) {
        for (int y = tile_y; y < std::min(height, tile_y + kTileSize); ++y) {
          std::fill_n(&surface(tile_x, y), std::min(kTileSize, width - tile_x), NAN);
        }
      }
    }
  }
}

PriorSurfaces IntegrateNormalMap(const ColorImage& normals, const StereoCalibration& calibration,
                                 LabelRange range) {
  constexpr int kCellSizePx = 4;
  constexpr int kMaxSurfaceCount = 12;
  // The depth ratio of consecutive surfaces, unless `kMaxSurfaceCount` forces a larger one.
  constexpr double kDepthRatio = 1.25;
  const int width = normals.width();
  const int height = normals.height();
  Image<WeightedGradient> gradients((width + kCellSizePx - 1) / kCellSizePx,
                                    (height + kCellSizePx - 1) / kCellSizePx, {});
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const Color color = normals(x, y);
      const std::array normal = {color.r / 127.5 - 1, color.g / 127.5 - 1, color.b / 127.5 - 1};
      const std::array ray = calibration.GetRay(x, y);
      const double normal_dot_ray = normal[0] * ray[0] + normal[1] * ray[1] + normal[2];
      if (std::abs(std::hypot(normal[0], normal[1], normal[2]) - 1) > 0.2 ||
          std::abs(normal_dot_ray) < 0.05) {
        continue;
      }
      WeightedGradient& cell = gradients(x / kCellSizePx, y / kCellSizePx);
      cell.dx += static_cast<float>(kCellSizePx * normal[0] / calibration.focal_length_px /
                                    normal_dot_ray);
      cell.dy += static_cast<float>(kCellSizePx * normal[1] / calibration.focal_length_px /
                                    normal_dot_ray);
      cell.dy_weight = ++cell.dx_weight;
    }
  }
  // log(disparity + offset), up to an additive constant.
  const Image<float> log_disparities =
      UpsampleGrid(IntegrateGradients(std::move(gradients)), kCellSizePx, width, height);

  const auto [min_log_disparity, max_log_disparity] = std::ranges::minmax(log_disparities);
  const double max_disparity = std::max(1.0, range.last + calibration.disparity_offset_px);
  const double min_log_scale =
      std::log(std::max(max_disparity / 16, range.first + calibration.disparity_offset_px)) -
      max_log_disparity;
  const double log_scale_range = std::log(max_disparity) - min_log_disparity - min_log_scale;
  const int surface_count = std::clamp(
      static_cast<int>(log_scale_range / std::log(kDepthRatio)) + 1, 2, kMaxSurfaceCount);
  PriorSurfaces surfaces;
  for (int i = 0; i < surface_count; ++i) {
    const auto log_scale =
        static_cast<float>(min_log_scale + log_scale_range * (i + 0.5) / surface_count);
    surfaces.push_back(TransformImage(log_disparities, [&](float log_disparity) {
      return std::exp(log_scale + log_disparity) -
             static_cast<float>(calibration.disparity_offset_px);
    }));
  }
  return surfaces;
}

PriorSurfaces WarpSurfaces(StereoSide side, int level, std::span<const Image<float>> surfaces) {
  PriorSurfaces warped_surfaces;
  for (Image<float> surface : surfaces) {
    for (int i = 0; i < level; ++i) {
      surface =
          TransformImage(Downsample2x(surface), [](float disparity) { return disparity / 2; });
    }
    warped_surfaces.push_back(side == StereoSide::kLeft ? std::move(surface)
                                                        : WarpToRightImage(surface));
  }
  return warped_surfaces;
}

template PriorSurfaces FitPlaneSurfaces(const LabelMap&, int, int, int);
template OrientationPrior ToOrientationPrior(const PriorSurfaces&);

}  // namespace relievo
