#pragma once

#include <gmock/gmock.h>

#include <format>
#include <string>

#include "relievo/pipeline/demo.h"
#include "relievo/pipeline/reconstruct.h"
#include "tests/support/files.h"
#include "tests/support/input_cache.h"

namespace relievo {

// A fixture that reconstructs a small synthetic scene in a temporary directory. Derive a suite from
// it, call `RenderImages`, set `options`, and call `RunReconstruction`.
class SyntheticRun : public testing::Test {
 protected:
  static constexpr SceneOptions kSceneOptions{.seed = 11};

  // Writes `image_directory` (0000.jpg, 0001.jpg, ...) and `ground_truth_directory`.
  void RenderImages(const TrajectoryOptions& trajectory_options) {
    RenderScene(directory / "scene", trajectory_options);
  }
  // The images have an aspect ratio of 4:3.
  void RenderImages(int image_count, int width_px) {
    CopyGeneratedInput(
        std::format("scene-{}x{}", image_count, width_px), directory / "scene",
        [&](const Path& scene_directory) {
          RenderScene(scene_directory,
                      {.image_count = image_count, .width = width_px, .height = width_px * 3 / 4});
        });
  }
  Path GetImagePath(int index) const { return image_directory / std::format("{:04}.jpg", index); }

  // Clears `progress`, then reconstructs `image_directory` into `destination`.
  Summary RunReconstructionInto(const Path& destination) {
    progress.computed_task_counts.clear();
    progress.info_messages.clear();
    progress.warnings.clear();
    return Reconstruct(image_directory, destination, options, progress);
  }
  Summary RunReconstruction() { return RunReconstructionInto(output_directory); }
  // Returns the message of the error that `RunReconstruction` throws, or "no error".
  std::string GetRunError() {
    return GetErrorMessage([&] { RunReconstruction(); });
  }

  TempDirectory directory;
  Path image_directory = directory / "scene/images";
  Path ground_truth_directory = directory / "scene/truth";  // A COLMAP text model.
  Path output_directory = directory / "out";
  RecordingProgress progress;
  // Known poses by default; reset `cameras` to run structure from motion.
  ReconstructOptions options{.cameras = ground_truth_directory};

 private:
  static void RenderScene(const Path& scene_directory,
                          const TrajectoryOptions& trajectory_options) {
    Progress silent_progress;
    WriteSyntheticDataset(scene_directory, kSceneOptions, trajectory_options, silent_progress);
  }
};

}  // namespace relievo
