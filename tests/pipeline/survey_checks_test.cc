#include <format>
#include <set>
#include <sstream>

#include "pipeline/input/survey_checks.h"
#include "relievo/core/text.h"
#include "relievo/pipeline/check.h"
#include "tests/pipeline/synthetic_run.h"
#include "tests/support/input_cache.h"

namespace relievo {
namespace {

using testing::AllOf, testing::Contains, testing::ElementsAre, testing::HasSubstr, testing::IsEmpty;

// A site about 90 m wide at 15 E, 45.1535 N, with a GSD of 13 cm, 5 GCPs and 4 checkpoints.
class SurveyChecks : public SyntheticRun {
 protected:
  SurveyChecks() {
    CopyGeneratedInput("survey-checks", directory / "scene", [](const Path& scene_directory) {
      Progress silent_progress;
      WriteSyntheticSurvey(scene_directory, {.strip_count = 2, .images_per_strip = 4, .width = 480},
                           silent_progress);
    });
    options = {};
  }

  // Returns "LEVEL CODE: MESSAGE" for each problem.
  std::vector<std::string> ListProblems() const {
    std::vector<std::string> descriptions;
    for (const PreflightProblem& problem : RunPreflightCheck(image_directory, options).problems) {
      descriptions.push_back(std::format("{} {}: {}", problem.is_fatal ? "error" : "warning",
                                         problem.code, problem.message));
    }
    return descriptions;
  }

  void SetTriangularBoundary(double x, double y) {
    options.maps.boundary_path = directory / "boundary.json";
    WriteTextFile(*options.maps.boundary_path,
                  std::format(R"({{"type": "Polygon", "coordinates": )"
                              "[[[{0},{1}],[{2},{1}],[{2},{3}],[{0},{1}]]]}}",
                              x, y, x + 4e-4, y + 4e-4));
  }

  // Keeps only the first row of each point whose label is not among `complete_labels`.
  void KeepSingleObservationsExcept(const std::set<std::string>& complete_labels) {
    std::istringstream lines(ReadFile(directory / "scene/gcp_list.txt"));
    std::set<std::string> seen_labels;
    std::string text;
    for (std::string line; std::getline(lines, line);) {
      const std::string label(SplitFields(line, " ").back());
      if (seen_labels.insert(label).second || complete_labels.contains(label)) text += line + '\n';
    }
    options.georeference.gcp_path = directory / "gcp_list.txt";
    WriteTextFile(*options.georeference.gcp_path, text);
  }
};

TEST_F(SurveyChecks, AcceptsConsistentInputs) {
  SetTriangularBoundary(14.9998, 45.1533);
  options.georeference.gcp_path = directory / "scene/gcp_list.txt";
  for (const double pixel_size_m : {0.05, 0.13, 1.0}) {
    options.maps.gsd_m = pixel_size_m;
    EXPECT_THAT(ListProblems(), IsEmpty()) << pixel_size_m;
  }
}

TEST_F(SurveyChecks, RejectsSwappedBoundaryBeforeProcessing) {
  SetTriangularBoundary(45.1533, 14.9998);
  EXPECT_THAT(ListProblems(),
              ElementsAre(AllOf(HasSubstr("error distant_boundary"), HasSubstr("swapped"))));
  EXPECT_THAT(GetRunError(), HasSubstr("axes are swapped"));
  EXPECT_FALSE(exists(output_directory));
}

TEST_F(SurveyChecks, NamesProjectedBoundaryWithoutCrs) {
  SetTriangularBoundary(500000, 5000000);
  EXPECT_THAT(ListProblems(), ElementsAre(HasSubstr("not degrees")));
}

TEST_F(SurveyChecks, RejectsAdjacentBoundaryBeforeDenseStages) {
  SetTriangularBoundary(15.005, 45.1533);
  EXPECT_THAT(ListProblems(), ElementsAre(AllOf(HasSubstr("warning"), HasSubstr("boundary is"))));
  EXPECT_THAT(GetRunError(), HasSubstr("outside the area covered by the images"));
  EXPECT_FALSE(progress.computed_task_counts.contains("depth"));
}

TEST_F(SurveyChecks, RejectsAbsurdResolutions) {
  options.maps.gsd_m = 50;
  EXPECT_THAT(ListProblems(),
              ElementsAre(HasSubstr("error invalid_resolution: --resolution 50 is too coarse")));
  options.maps.gsd_m = 0.001;
  EXPECT_THAT(ListProblems(),
              ElementsAre(HasSubstr("error invalid_resolution: --resolution 0.001 is too fine")));
}

TEST_F(SurveyChecks, RejectsBorderlineResolutionsBeforeDenseStages) {
  for (const double pixel_size_m : {5.0, 0.02}) {
    options.maps.gsd_m = pixel_size_m;
    EXPECT_THAT(GetRunError(), HasSubstr(std::format("--resolution {} is too", pixel_size_m)));
    EXPECT_FALSE(progress.computed_task_counts.contains("depth"));
  }
}

TEST_F(SurveyChecks, RejectsControlWithOnlySingleObservations) {
  KeepSingleObservationsExcept({});
  EXPECT_THAT(ListProblems(), Contains(HasSubstr("error insufficient_control")));
  EXPECT_THAT(GetRunError(), HasSubstr("0 of 5 GCPs are marked in at least 2 images"));
  EXPECT_FALSE(exists(output_directory));
}

TEST_F(SurveyChecks, ReportsSingleObservationsInVerdictOfCachedRun) {
  KeepSingleObservationsExcept({"GCP1", "GCP2", "GCP3", "GCP4"});
  EXPECT_THAT(ListProblems(), ElementsAre(AllOf(HasSubstr("warning single_observation_markers"),
                                                HasSubstr("5 of 9 points"), HasSubstr("GCP5"))));
  options.until = Phase::kSparse;
  for (int run_index = 0; run_index < 2; ++run_index) {
    RunReconstruction();
    EXPECT_THAT(progress.warnings, Contains(HasSubstr("5 of 9 points")).Times(1));
    EXPECT_THAT(ReadFile(output_directory / "report.json"),
                AllOf(HasSubstr(R"("code": "single_observation_markers")"),
                      HasSubstr(R"("message": "gcp_list.txt: 5 of 9 points)")));
  }
}

TEST(ControlChecks, ReportsFewerThanThreeGcpsWithoutGnss) {
  ReconstructOptions options;
  options.georeference.gcp_path = "gcp_list.txt";
  for (const int gcp_count : {2, 3}) {
    SurveyInputs survey;
    survey.markers.assign(gcp_count,
                          {.role = Marker::Role::kGcp, .observations = {{"a.jpg"}, {"b.jpg"}}});
    RecordingProgress progress;
    EXPECT_THAT(CheckControlPoints(survey, options, progress), IsEmpty());
    EXPECT_THAT(progress.warnings,
                Contains(HasSubstr("GCPs are usable (minimum 3)")).Times(gcp_count < 3 ? 1 : 0));
  }
}

}  // namespace
}  // namespace relievo
