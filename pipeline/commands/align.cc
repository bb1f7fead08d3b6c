#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <functional>
#include <string>

#include "pipeline/runtime/output_directory.h"
#include "pipeline/runtime/previous_results.h"
#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/core/text.h"
#include "relievo/io/photo.h"
#include "relievo/pipeline/align_files.h"
#include "relievo/pipeline/memory.h"

namespace relievo {
namespace {

constexpr std::array kAlignmentFileNames = {"homography.txt", "aligned.tif", "overlay.png"};

// Maps the value range of `image` linearly to [0, 255]. NaN maps to 0.
Image<uint8_t> StretchToByteRange(const GrayImage& image) {
  float min_value = INFINITY, max_value = 0;
  for (const float value : image) {
    min_value = std::min(min_value, value);
    max_value = std::max(max_value, value);
  }
  return TransformImage(image, [&](float value) {
    return static_cast<uint8_t>(
        value > min_value ? 255 * (value - min_value) / (max_value - min_value) : 0);
  });
}

// Shows `fixed` in green and `warped` in magenta.
ColorImage RenderAlignmentOverlay(const GrayImage& fixed, const GrayImage& warped) {
  ColorImage overlay(fixed.width(), fixed.height());
  std::ranges::transform(
      StretchToByteRange(fixed), StretchToByteRange(warped), overlay.begin(),
      [](uint8_t green, uint8_t magenta) { return Color{magenta, green, magenta}; });
  return overlay;
}

// Moves the files of an earlier run, which would be mistaken for the result of a failed one.
// Returns a note for the error message, which is empty if there were none.
std::string MovePreviousAlignment(const OutputDirectory& output) {
  std::vector<std::string> names(std::from_range, kAlignmentFileNames);
  std::erase_if(names, [&](const std::string& name) { return !output.Contains(name); });
  if (names.empty()) return "";
  return "; moved the earlier results to " +
         MoveToPrevious(output, names, Retention::kPermanent).string();
}

}  // namespace

AlignmentResult AlignFiles(const Path& fixed_path, const Path& moving_path,
                           const Path& output_directory, const AlignOptions& options,
                           std::optional<size_t> memory_limit_bytes) {
  constexpr size_t kBytesPerPixel = 24, kNetworkBytes = 150'000'000;
  size_t required_bytes = kNetworkBytes;
  for (const ImageSize size : {ReadImageSize(fixed_path), ReadImageSize(moving_path)})
    required_bytes += kBytesPerPixel * size.width * size.height;
  CheckMemoryLimit(memory_limit_bytes, required_bytes, "this image pair");
  GrayImage fixed, moving;
  ParallelFor(
      2, [&](int i) { (i == 0 ? fixed : moving) = ReadGrey(i == 0 ? fixed_path : moving_path); });
  OutputDirectory output(output_directory);
  for (const char* name : kAlignmentFileNames) {
    const Path path = output_directory / name;
    if (IsWithin(fixed_path, path) || IsWithin(moving_path, path))
      throw Error("the input file {} would be overwritten", path.string());
    output.CheckReplaceable(name);
  }

  AlignmentResult result = AlignImages(fixed, moving, options);
  if (!result.is_aligned) {
    const std::string note = MovePreviousAlignment(output);
    throw Error(
        "{} cannot be aligned with {}: the best inlier ratio is {:.0f}%. The images must have "
        "approximately the same field of view and orientation{}",
        moving_path.string(), fixed_path.string(), 100 * result.inlier_ratio, note);
  }

  output.Protect();
  const auto warp_image = [&](const GrayImage& image) {
    return WarpPerspective(image, result.moving_from_fixed, fixed.width(), fixed.height());
  };
  const std::array<std::function<void(const Path&)>, kAlignmentFileNames.size()> writers = {
      [&](const Path& path) {
        std::string text;
        for (const auto row : result.moving_from_fixed.rowwise())
          text += JoinValues(row, " ") + "\n";
        WriteFile(path, text);
      },
      [&](const Path& path) {
        MultibandImage image = ReadMultibandImage(moving_path);
        for (GrayImage& band : image.bands) band = warp_image(band);
        WriteTiff(path, image);
      },
      [&](const Path& path) { WritePng(path, RenderAlignmentOverlay(fixed, warp_image(moving))); }};
  ParallelFor(kAlignmentFileNames.size(),
              [&](int i) { output.WriteArtifact(kAlignmentFileNames[i], writers[i]); });
  return result;
}

}  // namespace relievo
