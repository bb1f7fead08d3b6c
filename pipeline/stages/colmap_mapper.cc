#include "pipeline/stages/colmap_mapper.h"

#include <map>
#include <random>

#include "relievo/core/error.h"
#include "relievo/io/colmap.h"
#include "relievo/io/colmap_database.h"
#include "relievo/io/process.h"
#include "relievo/sfm/global_mapper.h"

// COLMAP receives neither pixels nor the user's file names: only keypoints, with numeric image
// names.
namespace relievo {
namespace {

SparseModel CreateUnposedModel(const ViewGraph& view_graph) {
  const std::vector<CameraIntrinsics> intrinsics = EstimateInitialIntrinsics(view_graph);
  SparseModel model;
  std::map<std::pair<int, int>, uint32_t> camera_ids;  // By camera index and image width.
  for (const ViewGraphImage& image : view_graph.images) {
    const uint32_t camera_id =
        camera_ids.try_emplace({image.camera_index, image.width}, camera_ids.size() + 1)
            .first->second;
    const CameraIntrinsics& image_intrinsics = intrinsics[model.images.size()];
    if (image_intrinsics.projection == Projection::kEquirectangular)
      throw Error("--mapper colmap does not support equirectangular images, such as {}",
                  image.name);
    model.cameras[camera_id] = {
        image_intrinsics.projection == Projection::kEquidistant ? CameraModel::kSimpleRadialFisheye
                                                                : CameraModel::kSimpleRadial,
        image.width,
        image.height,
        {image_intrinsics.focal_length_px.x(), image.width / 2.0, image.height / 2.0, 0}};
    const uint32_t image_id = model.images.size() + 1;
    RegisteredImage& model_image = model.images[image_id] = {std::to_string(image_id), camera_id};
    for (const FeatureKeypoint& keypoint : image.keypoints)
      model_image.keypoints.push_back({{keypoint.x, keypoint.y}});
  }
  return model;
}

std::vector<VerifiedPair> GetVerifiedPairs(const ViewGraph& view_graph) {
  std::vector<VerifiedPair> pairs;
  for (const ViewGraphPair& pair : view_graph.pairs) {
    pairs.push_back({static_cast<uint32_t>(pair.image_index1 + 1),
                     static_cast<uint32_t>(pair.image_index2 + 1),
                     {},
                     pair.geometry.fundamental_matrix});
    for (const FeatureMatch match : pair.geometry.inlier_matches)
      pairs.back().inlier_matches.push_back({match.index1, match.index2});
  }
  return pairs;
}

}  // namespace

bool CanRunColmapMapper(const ViewGraph& view_graph) {
  return !std::ranges::contains(EstimateInitialIntrinsics(view_graph), Projection::kEquirectangular,
                                &CameraIntrinsics::projection);
}

std::vector<SparseModel> RunColmapMapper(const ViewGraph& view_graph, const Path& scratch_directory,
                                         Progress& progress) {
  const Path workspace = scratch_directory / std::format("colmap-{:x}", std::random_device()());
  const Path database_path = workspace / "database.db";
  const Path log_path = workspace / "log.txt";
  create_directories(workspace);
  int remaining_image_count = static_cast<int>(view_graph.images.size());
  const auto run_command = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "colmap");
    std::ofstream log(log_path, std::ios::app);
    const int status = RunProgram(arguments, [&](std::string_view line) {
      log << line << '\n' << std::flush;
      if (line.contains("Registering image") && remaining_image_count-- > 0)
        progress.Advance(false);
    });
    // Status 1 with "failed to create sparse model" is an empty result, not an error.
    if (status == 0 || (status == 1 && ReadFile(log_path).contains("to create"))) return;
    constexpr int kSigkillStatus = 128 + 9;
    throw Error("COLMAP's {} failed with status {}{}; its output is in {}", arguments[1], status,
                status == kSigkillStatus ? ", probably for lack of memory" : "", log_path.string());
  };
  run_command({"database_creator", "--database_path", database_path});
  PopulateColmapDatabase(database_path, CreateUnposedModel(view_graph),
                         GetVerifiedPairs(view_graph));
  progress.BeginStage("colmap", remaining_image_count);
  // With several threads, the result varies from run to run.
  run_command({"mapper", "--database_path", database_path, "--image_path", workspace,
               "--output_path", workspace, "--Mapper.num_threads", "1",
               "--Mapper.ba_refine_focal_length",
               view_graph.cameras[0].is_focal_length_fixed ? "0" : "1", "--Mapper.extract_colors",
               "0", "--Mapper.min_model_size", "2", "--Mapper.tri_ignore_two_view_tracks",
               view_graph.images.size() > 3 ? "1" : "0"});
  progress.EndStage();

  std::vector<SparseModel> models;
  for (int i = 0; exists(workspace / std::to_string(i) / "images.bin"); ++i) {
    SparseModel model = ReadColmapModel(workspace / std::to_string(i));
    if (model.images.size() >= 2 && !model.points.empty()) models.push_back(std::move(model));
  }
  std::ranges::stable_sort(models, std::greater(),
                           [](const SparseModel& model) { return model.images.size(); });
  remove_all(workspace);
  return models;
}

}  // namespace relievo
