#pragma once

#include <algorithm>
#include <string>

#include "relievo/io/photo.h"
#include "relievo/pipeline/export.h"
#include "tests/pipeline/synthetic_run.h"
#include "tests/support/geometry.h"

namespace relievo {

class ExportFixture : public SyntheticRun {
 protected:
  ExportFixture() { RenderImages(4, 280); }

  Summary RunUntil(Phase phase) {
    options.until = phase;
    return RunReconstruction();
  }

  // Exports to `relative_path` in the temporary directory, and returns the destination.
  Path ExportTo(Format format, const Path& relative_path) {
    Export(output_directory, format, directory / relative_path, {}, progress);
    return directory / relative_path;
  }
  std::string GetExportError(Format format, const Path& relative_path) {
    return GetErrorMessage([&] { ExportTo(format, relative_path); });
  }

  // Writes a mask for 0001.jpg that excludes `masked_row_count` rows at the top, and sets
  // `options.masks`.
  void AddMask(const Path& relative_path, int masked_row_count) {
    options.masks = (directory / relative_path).parent_path();
    create_directories(*options.masks);
    Image<uint8_t> mask(280, 210, 255);
    std::fill_n(mask.begin(), 280 * masked_row_count, 0);
    WritePng(directory / relative_path, mask);
  }

  // Returns the fraction of pixels whose color matches a ground-truth rendering. The tolerance
  // grows with brightness, to allow for exposure differences.
  static double ComputeColorInlierRatio(const ColorImage& image, const Camera& camera,
                                        const Pose& cam_from_world) {
    const ColorImage expected =
        SyntheticScene(kSceneOptions).Render(camera, cam_from_world).color_image;
    return ComputePixelFraction(image.width(), image.height(), 0, [&](int x, int y) {
      return ComputeColorDistance(image(x, y), expected(x, y)) <
             8 + std::max(expected(x, y).g, expected(x, y).b) / 6;
    });
  }
};

}  // namespace relievo
