#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "relievo/core/resample.h"
#include "relievo/core/view.h"
#include "relievo/mvs/source_image_ref.h"
#include "relievo/stereo/window_cost.h"

namespace relievo {

// A quad packs a pixel with its right, lower and lower right neighbors, from the least significant
// byte up, so that a bilinear sample needs one gather.
using QuadImage = Image<int32_t>;
template <typename Backend>
Image<int32_t, Backend> ToQuads(const Image<float, Backend>& image);

// Warps a source image onto one tile of the reference view, through an inverse depth surface plus
// an offset.
class TileWarper {
 public:
  // (`left`, `top`) is the first pixel of the tile. `surface` needs a margin of `kWindowRadius`.
  TileWarper(const SourceImageRef& source, int left, int top, ImageSpan<const float> surface);

  // The result is valid until the next call.
  PaddedTile WarpTile(float inverse_depth_offset);

  using TileBuffer = std::array<float, size_t{kPaddedTileSize} * kPaddedTileSize>;
  struct Projections {
    // Homogeneous source coordinates x, y and z of each pixel, for an offset of 0.
    alignas(64) std::array<TileBuffer, 3> coordinates;
    std::array<float, 3> epipole;
  };

 private:
  ImageSpan<const int32_t> source_quads_;
  Projections projections_;
  alignas(64) TileBuffer warped_;
};

// The image of the reference view at one pyramid level.
template <typename Backend>
struct BasicReferenceImage {
  explicit BasicReferenceImage(const Image<float, Backend>& image)
      : gray(image, kWindowRadius), guide(ToBytes(image), 1) {}

  PaddedImage<float, Backend> gray;
  PaddedImage<uint8_t, Backend> guide;  // Its gradients adapt SGM's penalty P2.
};
using ReferenceImage = BasicReferenceImage<Cpu>;

// The image of a source view at one pyramid level.
template <typename Backend>
struct BasicSourceImage {
  PixelTransfer transfer;  // From the reference view to this view.
  Image<int32_t, Backend> quads;
  float inverse_depth_step;  // Moves a typical correspondence by 1 px.

  SourceImageRef ToRef() const {
    return {KernelPixelTransfer::FromEigen(transfer), quads.pixels(), inverse_depth_step};
  }
};
using SourceImage = BasicSourceImage<Cpu>;

// Plane-sweep costs: label l is the inverse depth `surface` + l * `source.inverse_depth_step`.
// The images are not rectified, so any relative pose is supported, and all pairs of a reference
// view share its pixel grid.
class SweepCosts final : public CostSource {
 public:
  SweepCosts(const ReferenceImage& reference, const SourceImage& source,
             const PaddedImage<float>& surface)
      : reference_(reference), source_(source), surface_(surface) {}

  const PaddedImage<uint8_t>& GetGuideImage() const override { return reference_.guide; }
  void ComputeCosts(int x, int y, std::span<const int> labels, TileCosts costs) const override;
  int GetEpipoleOctant(int x, int y) const override;

 private:
  const ReferenceImage& reference_;
  const SourceImage& source_;
  const PaddedImage<float>& surface_;
};

// Each backend overloads this to return its own cost type.
inline SweepCosts MakeSweepCosts(const ReferenceImage& reference, const SourceImage& source,
                                 const PaddedImage<float>& surface) {
  return {reference, source, surface};
}

}  // namespace relievo
