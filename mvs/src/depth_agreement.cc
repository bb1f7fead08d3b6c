#include "relievo/mvs/depth_agreement.h"

#include "relievo/core/parallel.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

constexpr uint8_t kMinAgreementConfidence = 128;

struct DepthSample {
  Eigen::Vector2f pixel;
  float depth;
};

bool HasConfidentDepth(const DepthMap& depth_map, int x, int y) {
  return depth_map.depth(x, y) > 0 && depth_map.confidence(x, y) >= kMinAgreementConfidence;
}

std::vector<DepthSample> SampleConfidentDepths(const DepthMap& depth_map) {
  constexpr double kGridNodeCount = 2000;
  const Image<float>& depth = depth_map.depth;
  const int step_px =
      1 + static_cast<int>(std::sqrt(static_cast<double>(depth.size()) / kGridNodeCount));
  std::vector<DepthSample> samples;
  for (int y = step_px / 2; y < depth.height(); y += step_px) {
    for (int x = step_px / 2; x < depth.width(); x += step_px) {
      if (HasConfidentDepth(depth_map, x, y)) samples.push_back({{x, y}, depth(x, y)});
    }
  }
  return samples;
}

// Interpolates bilinearly, which is exact for a plane. Returns nullopt unless all four neighbors of
// `pixel` are confident.
std::optional<float> InterpolateInverseDepth(const DepthMap& depth_map,
                                             const Eigen::Vector2f& pixel) {
  const Eigen::Array2f limit(depth_map.depth.width() - 1, depth_map.depth.height() - 1);
  if (!((pixel.array() >= 0).all() && (pixel.array() < limit).all())) return std::nullopt;
  const Eigen::Vector2i corner = pixel.cast<int>();
  float inverse_depth = 0;
  for (const int y : {corner.y(), corner.y() + 1}) {
    for (const int x : {corner.x(), corner.x() + 1}) {
      if (!HasConfidentDepth(depth_map, x, y)) return std::nullopt;
      inverse_depth +=
          (1 - (pixel - Eigen::Vector2f(x, y)).array().abs()).prod() / depth_map.depth(x, y);
    }
  }
  return inverse_depth;
}

void AppendRoundTripErrors(const View& source_view, std::span<const DepthSample> samples,
                           const View& view, const DepthMap& depth_map,
                           std::vector<float>& errors_px) {
  // A nearer surface that displaces a sample by more than this fraction of the image size is an
  // occluder. A farther one is always an error.
  constexpr float kMinOcclusionDisplacement = 0.02F;
  const float occlusion_px =
      kMinOcclusionDisplacement *
      static_cast<float>(std::max(source_view.camera.width, source_view.camera.height));
  const PixelTransfer forward(source_view, view), backward(view, source_view);
  for (const auto& [source_pixel, source_depth] : samples) {
    const Eigen::Vector3f point = forward(source_pixel.x(), source_pixel.y(), 1 / source_depth);
    if (!(point.z() > 0)) continue;
    const Eigen::Vector2f pixel = point.hnormalized();
    const std::optional<float> inverse_depth = InterpolateInverseDepth(depth_map, pixel);
    if (!inverse_depth) continue;
    const float error_px =
        (backward(pixel.x(), pixel.y(), *inverse_depth).hnormalized() - source_pixel).norm();
    const bool is_nearer = *inverse_depth * point.z() * source_depth > 1;
    if (std::isfinite(error_px) && !(is_nearer && error_px > occlusion_px))
      errors_px.push_back(error_px);
  }
}

}  // namespace

std::vector<std::optional<double>> MeasureDepthDisagreement(
    const ViewSource& raw_depth, std::span<const ViewSelection> selections,
    size_t memory_budget_bytes) {
  constexpr size_t kBytesPerPixel = 16;
  constexpr size_t kMinErrorCount = 100;
  const std::span<const View> views = raw_depth.GetViews();
  const auto for_each_view = [&](const std::function<void(int)>& body) {
    ParallelForWithMemoryLimit(memory_budget_bytes, kBytesPerPixel * raw_depth.max_pixel_count(),
                               static_cast<int>(views.size()), body);
  };
  // Two passes read each depth map twice, rather than once for each view that it overlaps.
  std::vector<std::vector<DepthSample>> samples(views.size());
  for_each_view([&](int view_index) {
    samples[view_index] = SampleConfidentDepths(raw_depth.ReadDepthMap(view_index));
  });
  std::vector<std::optional<double>> median_errors_px(views.size());
  for_each_view([&](int view_index) {
    const DepthMap depth_map = raw_depth.ReadDepthMap(view_index);
    std::vector<float> errors_px;
    for (const int source_index : GetMatchedSourceIndices(selections[view_index])) {
      AppendRoundTripErrors(views[source_index], samples[source_index], views[view_index],
                            depth_map, errors_px);
    }
    if (errors_px.size() >= kMinErrorCount)
      median_errors_px[view_index] = ComputeMedian(std::move(errors_px));
  });
  return median_errors_px;
}

}  // namespace relievo
