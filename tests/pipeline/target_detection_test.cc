#include "relievo/pipeline/target_detection.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <format>
#include <ranges>

#include "relievo/io/control_list.h"
#include "relievo/pipeline/demo.h"
#include "relievo/pipeline/reconstruct.h"
#include "relievo/synth/town.h"
#include "tests/support/files.h"
#include "tests/support/input_cache.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

// A survey whose nine checker targets are 10 px wide, and its cameras without control.
class DetectedMarks : public testing::Test {
 protected:
  void SetUp() override {
    CopyGeneratedInput("target-survey", directory.path(), [&](const Path& path) {
      WriteSyntheticSurvey(path / "scene", scene, progress);
      remove_all(path / "scene/depth");
      Reconstruct(path / "scene/images", path / "out", options, progress);
    });
    for (const RegisteredImage& image : truth.images | std::views::values)
      image_sizes[image.name] = {scene.width, scene.width * 3 / 4};
    markers = ReadMarkers(directory / "scene/gcp_list.txt");
    options.georeference.gcp_path = directory / "points.csv";
  }

  std::vector<Marker> ReadMarkers(const Path& path) {
    return ReadControlList(path, image_sizes, progress).markers;
  }

  // Writes the coordinates of `markers` without their marks, and reconstructs with them.
  Summary ReconstructWithCoordinates() {
    std::string text = "EPSG:32633\nLabel,Easting,Northing,Height\n";
    for (const Marker& marker : markers) {
      text += std::format("{},{:.4f},{:.4f},{:.4f}\n", marker.label, marker.position.x(),
                          marker.position.y(), marker.position.z());
    }
    WriteTextFile(*options.georeference.gcp_path, text);
    return RunReconstruction();
  }

  Summary RunReconstruction() {
    progress.computed_task_counts.clear();
    progress.warnings.clear();
    return Reconstruct(directory / "scene/images", directory / "out", options, progress);
  }

  // Expects no false mark, and 95% of the visible targets within 0.3 px.
  void ExpectAccurateMarks(std::span<const Marker> detected_markers) {
    const Town town(scene.seed, scene.GetSceneOptions().town_size_m);
    const auto image_ids = truth.GetImageIdsByName();
    size_t visible_count = 0, accurate_count = 0;
    for (const Marker& marker : markers) visible_count += marker.observations.size();
    for (const Marker& marker : detected_markers) {
      const Eigen::Vector3d& position = town.marker_positions.at(marker.label.back() - '1');
      for (const MarkerObservation& mark : marker.observations) {
        const Pose& cam_from_world = truth.images.at(image_ids.at(mark.image_name)).cam_from_world;
        const double error_px =
            (GetIntrinsics(truth.cameras.at(1)).ProjectPoint(cam_from_world * position) -
             mark.pixel)
                .norm();
        EXPECT_LT(error_px, 1) << marker.label << " in " << mark.image_name;
        accurate_count += error_px < 0.3 ? 1 : 0;
      }
    }
    EXPECT_GE(accurate_count, 0.95 * visible_count);
  }

  SurveySceneOptions scene{.seed = 3, .strip_count = 2, .images_per_strip = 5, .width = 640};
  SparseModel truth = GenerateTrajectory(scene.GetTrajectoryOptions());
  TempDirectory directory;
  Path detected_path = directory / "out/detected_gcp_list.txt";
  ImageSizeMap image_sizes;
  std::vector<Marker> markers;
  RecordingProgress progress;
  ReconstructOptions options{.until = Phase::kSparse};
};

TEST_F(DetectedMarks, GeoreferenceByCoordinatesAlone) {
  EXPECT_THAT(ReconstructWithCoordinates().findings, testing::IsEmpty());
  EXPECT_EQ(progress.computed_task_counts["targets"], 10);
  ExpectAccurateMarks(ReadMarkers(detected_path));

  RunReconstruction();
  EXPECT_THAT(progress.computed_task_counts,
              testing::Not(testing::Contains(testing::Pair("targets", 10))));

  // The reviewed file is an ordinary GCP file, which the run leaves in place.
  const std::string text = ReadFile(detected_path);
  options.georeference.gcp_path = detected_path;
  EXPECT_THAT(RunReconstruction().findings, testing::IsEmpty());
  EXPECT_EQ(ReadFile(detected_path), text);
}

TEST_F(DetectedMarks, NameThePointWithoutTarget) {
  markers[1].position.x() += 3;
  ReconstructWithCoordinates();
  EXPECT_THAT(progress.warnings,
              testing::Contains(testing::HasSubstr("not used: " + markers[1].label)));
  markers.erase(markers.begin() + 1);
  const std::vector<Marker> detected_markers = ReadMarkers(detected_path);
  EXPECT_EQ(detected_markers.size(), markers.size());
  ExpectAccurateMarks(detected_markers);
}

TEST_F(DetectedMarks, FailIfNoPointHasTarget) {
  for (const auto& [index, marker] : markers | std::views::enumerate)
    marker.position +=
        Eigen::Vector3d(7 * (index * index % 5) - 11, 17 - 6 * (index * index * index % 7), 0);
  EXPECT_THAT(
      GetErrorMessage([&] { ReconstructWithCoordinates(); }),
      testing::AllOf(testing::HasSubstr("found 0 of 5 GCPs"), testing::HasSubstr("relievo view")));
}

TEST_F(DetectedMarks, AreDoubtfulWithoutRedundancy) {
  markers.resize(2);
  EXPECT_THAT(ReconstructWithCoordinates().findings,
              testing::Contains(testing::Field(&Finding::code, "unconfirmed_targets")));
}

TEST_F(DetectedMarks, DoNotOverwriteUserFile) {
  WriteTextFile(detected_path, "my marks");
  EXPECT_THAT(GetErrorMessage([&] { ReconstructWithCoordinates(); }),
              testing::HasSubstr("detected_gcp_list.txt"));
  EXPECT_EQ(ReadFile(detected_path), "my marks");
}

TEST_F(DetectedMarks, AreProposedBesideExistingMarks) {
  std::vector<Marker> partly_marked = markers;
  for (const auto& [index, marker] : partly_marked | std::views::enumerate)
    marker.observations.resize(index < 3 ? index : 0);
  const MarkProposal proposal =
      ProposeMarks(directory / "out", ParseCrsCandidates("EPSG:32633")[0], partly_marked,
                   {.image_directory = directory / "scene/images"}, progress);
  EXPECT_EQ(proposal.failure_reason, "");
  for (const auto& [marker, observations] : std::views::zip(partly_marked, proposal.observations)) {
    for (const MarkerObservation& mark : marker.observations)
      EXPECT_FALSE(
          std::ranges::contains(observations, mark.image_name, &MarkerObservation::image_name));
    marker.observations.append_range(observations);
  }
  ExpectAccurateMarks(partly_marked);
}

}  // namespace
}  // namespace relievo
