#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <set>
#include <string>
#include <vector>

#include "pipeline/control/control_evaluation.h"
#include "pipeline/control/point_views.h"
#include "relievo/core/mirrored_cameras.h"
#include "relievo/geo/local_tangent_plane.h"
#include "relievo/synth/scene.h"

namespace relievo {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A flight of 5x5 images, 60 m above a rolling slope, with a GSD of 6 cm and nine targets.
class MarkingSurvey : public testing::Test {
 protected:
  static constexpr double kGsdM = 0.06;

  MarkingSurvey() {
    truth.cameras[1] = {CameraModel::kSimpleRadial, 1200, 900, {1000, 610, 445, -0.05}};
    for (uint32_t i = 0; i < 25; ++i) {
      const Eigen::Vector3d center(20 * (i % 5 - 2.0), 20 * (std::floor(i / 5.0) - 2), 60);
      truth.images[i + 1] = {std::format("{:02}.jpg", i), 1,
                             LookAt(center, center + Eigen::Vector3d(0, 3, -60))};
    }
    for (int y = -70; y <= 70; y += 2) {
      for (int x = -70; x <= 70; x += 2) AddTiePoint(GetGroundPoint(x, y));
    }
    for (int i = 0; i < 9; ++i)
      targets.push_back(GetGroundPoint(37 * (i % 3 - 1) + 0.7 * i, 35 * std::floor(i / 3.0) - 35));
  }

  static Eigen::Vector3d GetGroundPoint(double x, double y) {
    return {x, y, 0.05 * x + 2 * std::sin(y / 15)};
  }

  Eigen::Vector2d ProjectTruth(const RegisteredImage& image, const Eigen::Vector3d& point) const {
    const Camera& camera = truth.cameras.at(image.camera_id);
    Eigen::Vector2d pixel = ProjectWithRollingShutter(
        GetIntrinsics(camera), camera.height, image.shutter_motion.value_or(ShutterMotion()),
        image.cam_from_world * point);
    if (mirrored_names.contains(image.name)) pixel.x() = camera.width - pixel.x();
    return pixel;
  }

  std::vector<MarkerObservation> ObservePoint(const Eigen::Vector3d& point) const {
    std::vector<MarkerObservation> marks;
    for (const auto& [image_id, image] : truth.images) {
      const Eigen::Vector2d pixel = ProjectTruth(image, point);
      if ((image.cam_from_world * point).hnormalized().norm() < 1 && pixel.minCoeff() >= 0 &&
          pixel.x() <= 1200 && pixel.y() <= 900)
        marks.push_back({image.name, pixel});
    }
    return marks;
  }

  void AddTiePoint(const Eigen::Vector3d& position) {
    SparsePoint& point = truth.points[std::ssize(truth.points) + 1] = {position};
    for (const auto& [image_id, image] : truth.images) {
      if ((image.cam_from_world * position).hnormalized().norm() < 0.8)
        point.track.push_back({image_id});
    }
  }

  // The coordinates are `crs_from_truth` of the targets.
  void ListTargets(const std::string& crs_code, const Sim3& crs_from_truth) {
    project = {.crs_code = crs_code};
    for (size_t i = 0; i < targets.size(); ++i)
      project.markers.push_back({std::format("P{}", i), {}, crs_from_truth * targets[i]});
    project.proposals.resize(targets.size());
  }

  // Georeferences the model like GPS with an error of 3.6 m, 40 m in height, and 1 degree.
  void ListTargetsWithBiasedGps(const std::string& crs_code = "EPSG:32633",
                                const Eigen::Vector3d& origin = {500'000, 5'000'000, 200}) {
    const Crs crs = ParseCrsCandidates(crs_code)[0];
    const MapFrame frame = LocalTangentPlane(crs, origin).FitMapFrame(crs, crs, 200, {}).value();
    run = {.frame = {.map_frame = frame}, .crs = crs, .is_from_gnss = true};
    ListTargets(crs_code, {});
    for (Marker& marker : project.markers)
      marker.position = frame.MapToCrs(frame.map_from_model(marker.position));
    model_from_truth = {1.01, CreateRotation(1, {0.6, 0, 0.8}), {3, -2, 40}};
  }

  static Eigen::Quaterniond CreateRotation(double angle_deg, const Eigen::Vector3d& axis) {
    return Eigen::Quaterniond(Eigen::AngleAxisd(angle_deg * kRadiansPerDegree, axis));
  }

  // Marks the target in `mark_count` images that are spread over those that show it.
  void MarkTarget(size_t index, size_t mark_count = 3) {
    const std::vector<MarkerObservation> marks = ObservePoint(targets[index]);
    project.markers[index].observations.clear();
    for (size_t i = 0; i < mark_count; ++i)
      project.markers[index].observations.push_back(marks[i * marks.size() / mark_count]);
  }
  void MarkAllTargets() {
    for (size_t i = 0; i < targets.size(); ++i) MarkTarget(i);
  }

  MarkingScene CreateScene() const {
    SparseModel model = truth;
    TransformModel(model_from_truth, model);
    return {EncodeMirroredCameras(model, mirrored_names), Eigen::Vector3d::UnitZ()};
  }

  ControlEvaluation Evaluate() const {
    const Crs crs = project.crs_code.empty() ? Crs() : ParseCrsCandidates(project.crs_code)[0];
    return EvaluateControl(CreateScene(), run, project,
                           ComputeControlFrame(crs, project.markers, run));
  }

  double ComputePositionErrorM(const ControlEvaluation& evaluation, size_t index) const {
    if (evaluation.points[index].source == PointEvaluation::Source::kNone) return INFINITY;
    return (model_from_truth.Inverse() * evaluation.points[index].position - targets[index]).norm();
  }
  double ComputeMaxPositionErrorM() const {
    const ControlEvaluation evaluation = Evaluate();
    double max_error_m = 0;
    for (size_t i = 0; i < targets.size(); ++i)
      max_error_m = std::max(max_error_m, ComputePositionErrorM(evaluation, i));
    return max_error_m;
  }

  SparseModel truth;
  std::set<std::string> mirrored_names;
  std::vector<Eigen::Vector3d> targets;
  Sim3 model_from_truth;
  RunGeoreference run;
  ControlProject project;
};

TEST_F(MarkingSurvey, ProjectsAndTriangulatesWithAnyLensShutterAndMirroring) {
  using enum CameraModel;
  for (auto& [image_id, image] : truth.images) {
    image.shutter_motion = {0.03, {0.004, -0.003, 0.002}, {0.3, 0.1, 0}};
    if (image_id % 2 == 0) mirrored_names.insert(image.name);
  }
  for (const Camera& camera :
       std::vector<Camera>{{kFullOpenCv,
                            1200,
                            900,
                            {990, 1010, 590, 460, -0.1, 0.02, 0.001, -0.002, 0, 0.05, 0, 0}},
                           {kOpenCvFisheye, 1200, 900, {500, 500, 605, 450, 0.02, -0.01, 0, 0}},
                           {kDivision, 1200, 900, {800, 800, 600, 440, -0.2}},
                           {kEquirectangular, 1200, 900, {1200, 900}}}) {
    SCOPED_TRACE(GetCameraModelName(camera.model));
    truth.cameras[1] = camera;
    const MarkingScene scene = CreateScene();
    const std::vector<MarkerObservation> marks = ObservePoint(targets[4]);
    ASSERT_GE(marks.size(), 6);
    for (const MarkerObservation& mark : marks) {
      const MarkingImage& image = *scene.FindImage(mark.image_name);
      EXPECT_LT((image.ProjectIntoRaster(targets[4]).value() - mark.pixel).norm(), 1e-6);
    }
    EXPECT_LT((scene.TriangulateMarks(marks).position.value() - targets[4]).norm(), 0.01 * kGsdM);
  }
}

TEST_F(MarkingSurvey, ListsEachImageThatShowsPointWithNearestFirst) {
  const MarkingScene scene = CreateScene();
  const std::vector<PointView> views =
      PredictPointViews(scene, {PointEvaluation::Source::kTriangulation, targets[4]});
  ASSERT_EQ(views.size(), ObservePoint(targets[4]).size());
  EXPECT_EQ(views[0].image->name, "12.jpg");
  EXPECT_FALSE(std::ranges::any_of(views, &PointView::is_occluded));
  const Eigen::Vector3d buried_point = targets[4] - Eigen::Vector3d(0, 0, 15);
  EXPECT_TRUE(std::ranges::all_of(
      PredictPointViews(scene, {PointEvaluation::Source::kTriangulation, buried_point}),
      &PointView::is_occluded));
}

TEST_F(MarkingSurvey, EachMarkImprovesPredictionsFromBiasedGps) {
  // The second CRS is in US survey feet.
  for (const auto& [crs_code, origin] :
       {std::pair("EPSG:32633", Eigen::Vector3d(5e5, 5e6, 200)),
        std::pair("EPSG:2230", Eigen::Vector3d(63e5, 19e5, 600))}) {
    SCOPED_TRACE(crs_code);
    ListTargetsWithBiasedGps(crs_code, origin);
    EXPECT_LT(ComputeMaxPositionErrorM(), 5.5);  // The horizontal error, without the 40 m.
    MarkTarget(0, 1);
    const ControlEvaluation one_mark = Evaluate();
    EXPECT_EQ(one_mark.points[0].source, PointEvaluation::Source::kOneMark);
    EXPECT_LT(ComputePositionErrorM(one_mark, 0), 2 * kGsdM);  // A plane on curved ground.
    EXPECT_LT(ComputeMaxPositionErrorM(), 2.2);  // The rotation and scale, across the site.
    MarkTarget(0, 2);
    EXPECT_LT(ComputePositionErrorM(Evaluate(), 0), 1e-4);
    MarkTarget(8, 1);
    EXPECT_LT(ComputeMaxPositionErrorM(), 0.6);
    for (const size_t index : {8, 2, 6}) MarkTarget(index);
    EXPECT_LT(ComputeMaxPositionErrorM(), kGsdM);
  }
}

TEST_F(MarkingSurvey, TwoPointsPredictOthersWithoutGeoreference) {
  model_from_truth = {
      0.03, CreateRotation(130, {0, 0, 1}) * CreateRotation(2, {1, 0, 0}), {1, 2, 3}};
  for (const double height : {1.0, 0.0, double{NAN}}) {
    SCOPED_TRACE(height);
    ListTargets("LOCAL ft", {1 / 0.3048, CreateRotation(-40, {0, 0, 1}), {5000, 1000, 100}});
    for (Marker& marker : project.markers) marker.position.z() *= height;
    MarkTarget(0);
    EXPECT_EQ(Evaluate().points[1].source, PointEvaluation::Source::kNone);
    MarkTarget(8, 1);
    EXPECT_LT(ComputeMaxPositionErrorM(), 0.6);
  }
}

TEST_F(MarkingSurvey, WrongPointDoesNotMovePredictions) {
  ListTargetsWithBiasedGps();
  MarkTarget(0);
  project.markers[5].observations = ObservePoint(targets[2]);
  EXPECT_THAT(Evaluate().warnings, ElementsAre(HasSubstr("contradict")));
  EXPECT_LT(ComputePositionErrorM(Evaluate(), 8), 2.2);
  for (const size_t index : {3, 6, 7}) MarkTarget(index);
  const ControlEvaluation evaluation = Evaluate();
  EXPECT_LT(ComputePositionErrorM(evaluation, 8), kGsdM);
  for (size_t i = 0; i < targets.size(); ++i) EXPECT_EQ(evaluation.points[i].is_outlier, i == 5);
}

TEST_F(MarkingSurvey, ReportsErrorsOfMarkAndOfCheckpoint) {
  ListTargets("LOCAL ft", {1 / 0.3048, CreateRotation(25, {0, 0, 1}), {5000, 1000, 100}});
  MarkAllTargets();
  project.markers[1].role = Marker::Role::kCheckpoint;
  project.markers[1].position += Eigen::Vector3d(1, -2, 0.5);
  MarkTarget(4, 5);
  project.markers[4].observations[2].pixel += Eigen::Vector2d(12, 16);
  project.markers[4].observations.push_back({"unregistered.jpg", {5, 5}});
  const ControlEvaluation evaluation = Evaluate();
  EXPECT_EQ(evaluation.fit, ControlFit::kSimilarity);
  EXPECT_NEAR(evaluation.gsd_m, kGsdM, 0.05 * kGsdM);
  EXPECT_LT((evaluation.points[1].residual_m + 0.3048 * Eigen::Vector3d(1, -2, 0.5)).norm(), 1e-3);
  EXPECT_LT(evaluation.points[4].residual_m.norm(), 1e-3);
  EXPECT_NEAR(evaluation.points[4].reprojection_errors_px[2], 20, 1e-3);
  EXPECT_THAT(evaluation.points[4].is_mark_outlier,
              ElementsAre(false, false, true, false, false, false));
}

TEST_F(MarkingSurvey, ShowsResidualsOfRunUntilGcpChanges) {
  ListTargetsWithBiasedGps();
  model_from_truth = {.translation = {0.01, 0, 0.02}};
  MarkAllTargets();
  run.gcps.assign(targets.size(), {model_from_truth.translation});
  EXPECT_EQ(Evaluate().fit, ControlFit::kAdjusted);
  EXPECT_LT((Evaluate().points[0].residual_m - model_from_truth.translation).norm(), 1e-4);
  project.markers[0].position.z() += 0.01;
  EXPECT_EQ(Evaluate().fit, ControlFit::kSimilarity);
}

TEST_F(MarkingSurvey, WarnsAboutSwappedAxes) {
  ListTargets("LOCAL", {});
  for (const size_t index : {0, 2, 7}) MarkTarget(index);
  EXPECT_THAT(Evaluate().warnings, ElementsAre());
  for (Marker& marker : project.markers) std::swap(marker.position.x(), marker.position.y());
  EXPECT_THAT(Evaluate().warnings, ElementsAre(HasSubstr("X and Y may be swapped")));
}

TEST_F(MarkingSurvey, ScaleBarsCheckEachOther) {
  model_from_truth.scale = 0.2;
  for (size_t i = 0; i < 6; ++i)
    project.markers.push_back({std::to_string(i), Marker::Role::kScaleBarEnd, Marker().position,
                               ObservePoint(targets[i])});
  project.scale_bars = {{0, 1, (targets[0] - targets[1]).norm(), 0.001}};
  EXPECT_THAT(Evaluate().scale_bar_residuals_m, ElementsAre(testing::IsNan()));
  project.scale_bars.push_back({2, 3, (targets[2] - targets[3]).norm() + 0.5, 0.001});
  project.scale_bars.push_back({4, 5, (targets[4] - targets[5]).norm(), 0.001});
  EXPECT_THAT(Evaluate().scale_bar_residuals_m,
              testing::Pointwise(testing::DoubleNear(1e-4), {0.0, -0.5, 0.0}));
}

}  // namespace
}  // namespace relievo
