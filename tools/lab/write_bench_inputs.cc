#include "tools/lab/write_bench_inputs.h"

#include <algorithm>
#include <vector>

#include "relievo/core/resample.h"
#include "relievo/core/undistort.h"
#include "relievo/io/colmap.h"
#include "relievo/io/photo.h"
#include "relievo/mvs/view_selection.h"
#include "relievo/pipeline/options.h"

namespace relievo {
namespace {

// Resizes `image` to the resolution at which libSGM publishes its frame rate.
GrayImage ResizeToLibSgmResolution(const ColorImage& image) {
  constexpr int kWidth = 1024, kHeight = 440;
  return ToGray(RemapImage(
      image, kWidth, kHeight, [&](int y, std::span<float> source_x, std::span<float> source_y) {
        for (int x = 0; x < kWidth; ++x)
          source_x[x] = static_cast<float>(x * image.width()) / kWidth;
        std::ranges::fill(source_y, static_cast<float>(y * image.height()) / kHeight);
      }));
}

}  // namespace

void WriteBenchmarkInputs(const Path& left_path, const Path& right_path,
                          const Path& image_directory, const Path& model_directory,
                          const Path& output_path) {
  const SparseModel model = ReadColmapModel(model_directory);
  std::vector<uint32_t> image_ids;
  std::vector<View> views;
  for (const auto& [image_id, image] : model.images) {
    const Camera& camera = model.cameras.at(image.camera_id);
    const ImageSize size = ComputeMatchingSize({camera.width, camera.height}, Quality::kStandard);
    image_ids.push_back(image_id);
    views.push_back(
        {ComputeUndistortedCamera(camera, size.width, size.height), image.cam_from_world});
  }
  const int reference_index = static_cast<int>(views.size()) / 2;
  const ViewSelection selection =
      SelectSourceViews(views, ExtractTiePoints(model, views, image_ids), 4).at(reference_index);
  std::vector<int> view_indices = {reference_index};
  view_indices.append_range(selection.source_indices);
  WriteFile(output_path, [&](std::ostream& stream) {
    for (const Path& path : {left_path, right_path})
      WriteImage(stream, ToBytes(ResizeToLibSgmResolution(ReadColorImage(path))));
    WriteValue(stream, selection.inverse_depth_range);
    for (const int view_index : view_indices) {
      const RegisteredImage& image = model.images.at(image_ids[view_index]);
      const Camera& camera = model.cameras.at(image.camera_id);
      const ImageSize size = ComputeMatchingSize({camera.width, camera.height}, Quality::kStandard);
      const ColorImage undistorted_image =
          UndistortImage(ReadColorImage(image_directory / image.name, size), camera);
      WriteValue(stream, views[view_index]);
      WriteImage(stream, ToBytes(ToGray(undistorted_image)));
    }
  });
}

}  // namespace relievo
