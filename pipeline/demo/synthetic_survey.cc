#include "relievo/geo/crs.h"
#include "relievo/io/exif.h"
#include "relievo/pipeline/demo.h"

namespace relievo {

void WriteSyntheticSurvey(const Path& directory, const SurveySceneOptions& options,
                          Progress& progress) {
  const TrajectoryOptions trajectory_options = options.GetTrajectoryOptions();
  WriteSyntheticDataset(directory, options.GetSceneOptions(), trajectory_options, progress);
  const SparseModel model = GenerateTrajectory(trajectory_options);
  const ImageSize image_size{trajectory_options.width, trajectory_options.height};
  const Crs utm_crs = ParseCrsCandidates("EPSG:32633")[0];
  for (const auto& [image_id, simulated_tags] : SimulateImageTags(options, model)) {
    Eigen::Vector3d position = simulated_tags.position_utm;
    ReprojectPoints(utm_crs, GetWgs84Crs(), {&position, 1});
    const Path image_path = directory / "images" / model.images.at(image_id).name;
    ImageTags tags = ReadTags(image_path, image_size);
    tags.acquisition.timestamp_s = simulated_tags.timestamp_s;
    if (options.gnss_stddev_m > 0) tags.acquisition.gnss = {position};
    WriteTags(image_path, image_size, tags, simulated_tags.gimbal_xmp);
  }
  WriteFile(directory / "gcp_list.txt", SimulateGcpFile(options, model));
}

}  // namespace relievo
