#include "mvs/networks/tile_sweep.h"

#include <Eigen/Geometry>
#include <array>

#include "relievo/core/resample.h"
#include "relievo/mvs/lazy_view.h"

namespace relievo {
namespace {

constexpr std::array kColorChannels = {&Color::r, &Color::g, &Color::b};

// Convolutional features are not invariant to rotation and scale, so each source is resampled into
// the reference view through a plane in the middle of the sweep. In that aligned image, the tile's
// pixel (x, y) at a label is at (x, y, 1) + (label - `plane_label`) * `epipole`, with pixel centers
// at half-integers.
struct AlignedSource {
  Eigen::Matrix3f source_from_aligned;  // To zero-based pixels of the source image.
  Eigen::Vector3f epipole;
  float plane_label;
  Eigen::AlignedBox2f bounds;  // Of the tile over all labels.
};

AlignedSource AlignSource(const View& reference, const View& source, const NetworkTile& tile,
                          const SweepPlanes& planes) {
  // Points that approach the source camera are magnified without bound, and cannot be matched.
  constexpr float kMinRelativeDepth = 0.5F;
  const PixelTransfer transfer(reference, source);
  // The homography is singular if the plane contains the center of the source camera.
  const auto forward_offset =
      static_cast<float>((reference.cam_from_world * source.cam_from_world.Center()).z());
  float inverse_depth = planes.ToInverseDepth(planes.GetMaxLabel() / 2);
  if (inverse_depth * forward_offset > kMinRelativeDepth)
    inverse_depth = kMinRelativeDepth / forward_offset;
  Eigen::Matrix3f homography = transfer.infinite_homography;
  homography.col(2) += inverse_depth * transfer.epipole;
  homography.col(2) +=
      homography.leftCols<2>() * Eigen::Vector2f(static_cast<float>(tile.x.offset) - 0.5F,
                                                 static_cast<float>(tile.y.offset) - 0.5F);
  AlignedSource aligned{homography,
                        homography.inverse() * transfer.epipole * planes.inverse_depth_step,
                        (inverse_depth - planes.min_inverse_depth) / planes.inverse_depth_step};
  for (const float label : {0.0F, planes.GetMaxLabel()}) {
    const Eigen::Vector3f offset = (label - aligned.plane_label) * aligned.epipole;
    for (const Eigen::Vector2f& corner :
         {Eigen::Vector2f(0, 0), Eigen::Vector2f(tile.x.size, tile.y.size)}) {
      aligned.bounds.extend((corner + offset.head<2>()) /
                            std::max(1 + offset.z(), kMinRelativeDepth));
    }
  }
  return aligned;
}

// Returns the part of the aligned image of `size` whose top-left corner is `origin`.
ColorImage WarpSource(const ColorImage& image, const AlignedSource& aligned,
                      const Eigen::Vector2f& origin, ImageSize size) {
  constexpr float kMinDenominator = 1e-6F;  // Points behind the camera map to the image border.
  const auto map_row = [&](int y, std::span<float> source_x, std::span<float> source_y) {
    const Eigen::Vector3f step = aligned.source_from_aligned.col(0);
    const Eigen::Vector3f first =
        aligned.source_from_aligned *
        Eigen::Vector3f(origin.x() + 0.5F, origin.y() + static_cast<float>(y) + 0.5F, 1);
    for (int x = 0; x < size.width; ++x) {
      const Eigen::Vector3f point = first + static_cast<float>(x) * step;
      source_x[x] = point.x() / std::max(point.z(), kMinDenominator);
      source_y[x] = point.y() / std::max(point.z(), kMinDenominator);
    }
  };
  return RemapImage(image, size.width, size.height, map_row);
}

// Appends the 3x4 matrix from (x, y, 1, label) to the image that `WarpSource` returns.
void AppendProjection(const AlignedSource& aligned, const Eigen::Vector2f& origin,
                      std::vector<float>& values) {
  Eigen::Matrix<float, 3, 4, Eigen::RowMajor> projection;
  projection << Eigen::Matrix3f::Identity(), aligned.epipole;
  projection.col(2) -= aligned.plane_label * aligned.epipole;
  projection.topRows<2>() -= origin * projection.row(2);
  values.append_range(std::span(projection.data(), projection.size()));
}

void AppendColorPlanes(const ColorImage& image, const NetworkTile& tile,
                       std::vector<float>& values) {
  for (const auto channel : kColorChannels)
    values.append_range(CropNetworkTile(image, tile, 0, std::mem_fn(channel)));
}

int ComputeCropSize(float extent_px) {
  constexpr int kMaxSourceCropSizePx = 896;  // Bounds the memory of the features.
  return RoundUpToMultiple(static_cast<int>(std::min<float>(extent_px, kMaxSourceCropSizePx)),
                           kNetworkAlignmentPx);
}

}  // namespace

ColorView Downsample2x(const ColorView& color_view) {
  const View view = DownsampleView(color_view.view, 1);
  ColorImage image(view.camera.width, view.camera.height, {});
  for (const auto channel : kColorChannels) {
    const Image<uint8_t> plane = ToBytes(Downsample2x(TransformImage(
        color_view.image, [channel](Color color) -> float { return color.*channel; })));
    for (size_t i = 0; i < image.size(); ++i) image[i].*channel = plane[i];
  }
  return {view, std::move(image)};
}

std::vector<Image<float>> SweepTileByNetwork(const ColorView& reference,
                                             std::span<const ColorView* const> sources,
                                             const NetworkTile& tile, const SweepPlanes& planes,
                                             const InferenceFunction& network) {
  std::vector<AlignedSource> aligned_sources;
  Eigen::Vector2f extent(tile.x.size, tile.y.size);
  for (const ColorView* source : sources) {
    aligned_sources.push_back(AlignSource(reference.view, source->view, tile, planes));
    extent = extent.cwiseMax(aligned_sources.back().bounds.sizes());
  }
  const ImageSize crop_size{ComputeCropSize(extent.x()), ComputeCropSize(extent.y())};

  std::vector<float> reference_values, source_values, projections, labels(planes.count);
  AppendColorPlanes(reference.image, tile, reference_values);
  source_values.reserve(size_t{3} * kNetworkSourceCount * crop_size.width * crop_size.height);
  for (size_t i = 0; i < kNetworkSourceCount; ++i) {
    const AlignedSource& aligned = aligned_sources[i % sources.size()];
    const Eigen::Vector2f origin =
        aligned.bounds.center() - Eigen::Vector2f(crop_size.width, crop_size.height) / 2;
    AppendColorPlanes(WarpSource(sources[i % sources.size()]->image, aligned, origin, crop_size),
                      {{.size = crop_size.width}, {.size = crop_size.height}}, source_values);
    AppendProjection(aligned, origin, projections);
  }
  for (int i = 0; i < planes.count; ++i) labels[i] = static_cast<float>(kLabelsPerPlane * i);
  return network(std::array<TensorView, 4>{
      {{{1, 3, tile.y.size, tile.x.size}, reference_values.data()},
       {{kNetworkSourceCount, 3, crop_size.height, crop_size.width}, source_values.data()},
       {{kNetworkSourceCount, 3, 4}, projections.data()},
       {{planes.count}, labels.data()}}});
}

}  // namespace relievo
