#include "geo/raster/surface_classification.h"

#include <gtest/gtest.h>

#include "relievo/synth/random.h"

namespace relievo {
namespace {

TEST(ClassifySurfaces, DoesNotJoinPatchesOnOppositeBorders) {
  constexpr int kWidth = 40, kHeight = 14, kPatchWidth = 3;
  SeededRandom random(1);
  Image<float> heights(kWidth, kHeight);
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      // Each level patch is too small for a roof, but both together would not be.
      const bool is_level = x < kPatchWidth || x >= kWidth - kPatchWidth;
      heights(x, y) = is_level ? 0 : static_cast<float>(random.SampleUniform(5, 10));
    }
  }
  const Image<uint8_t> all_cells(kWidth, kHeight, 1);
  const Image<SurfaceClass> classes = ClassifySurfaces(heights, all_cells, all_cells, 0.25F);
  EXPECT_EQ(classes(1, kHeight / 2), SurfaceClass::kCanopy);
}

}  // namespace
}  // namespace relievo
