#pragma once

#include "relievo/core/progress.h"
#include "relievo/io/file.h"
#include "relievo/pipeline/reconstruct.h"
#include "relievo/synth/scene.h"
#include "relievo/synth/survey_scene.h"
#include "relievo/synth/trajectory.h"
#include "relievo/synth/walk.h"

namespace relievo {

// Renders the images of `model` into `directory`: JPEG files in images/, `model` as a COLMAP text
// model in truth/, and ground-truth depth in depth/NAME.pfm. The camera tags are the focal length,
// or the GPano projection of an equirectangular image.
void WriteRenderedModel(const Path& directory, const SceneOptions& scene_options,
                        const SparseModel& model, bool has_camera_tags, Progress& progress);

// Calls `WriteRenderedModel` for an arc or a flight, with camera tags.
void WriteSyntheticDataset(const Path& directory, const SceneOptions& scene_options,
                           const TrajectoryOptions& trajectory_options, Progress& progress);

// Calls `WriteSyntheticDataset` for an aerial survey, adds drone metadata to the images, and writes
// gcp_list.txt with five GCPs and four checkpoints.
void WriteSyntheticSurvey(const Path& directory, const SurveySceneOptions& options,
                          Progress& progress);

// Writes the ground truth of a survey's maps into `directory`, in UTM zone 33N: dsm.tif with the
// trees at rest, dtm.tif, crown_mask.tif, and stockpiles.geojson with each footprint's `volume_m3`.
void WriteSurveyTruthMaps(const Path& directory, const SurveySceneOptions& options);

// Calls `WriteRenderedModel` for a walk. For a rig, also writes COLMAP's rig configuration:
// rig.json without the sensors' poses, and rig_with_poses.json with them.
void WriteSyntheticWalk(const Path& directory, const WalkOptions& options, bool has_camera_tags,
                        Progress& progress);

// Renders the default scene into `output_directory`/scene, then reconstructs it from the images
// alone into `output_directory`.
Summary RunDemo(const Path& output_directory, const ReconstructOptions& options,
                Progress& progress);

}  // namespace relievo
