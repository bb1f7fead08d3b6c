#include "tools/lab/render_set_commands.h"

#include <map>
#include <memory>
#include <string>

#include "relievo/pipeline/demo.h"

// The callback of each subcommand owns the arguments that its options refer to.
namespace relievo {
namespace {

void AddSceneAdditionOptions(CLI::App& command, SceneAdditions& additions) {
  command
      .add_option("--trees", additions.tree_site_count,
                  "Number of sites with leafy trees; isolated trees alternate with groups")
      ->check(CLI::Range(0, 1000));
  command
      .add_option("--wind", additions.wind_amplitude_m,
                  "Standard deviation of the crowns' displacement between images, in meters")
      ->check(CLI::Range(0.0, 2.0))
      ->needs("--trees");
  command.add_option("--railings", additions.railing_count, "Number of railings, each with a pole")
      ->check(CLI::Range(0, 1000));
  command
      .add_option("--motion-blur", additions.motion_blur_px, "Length of the motion blur, in pixels")
      ->check(CLI::Range(0.0, 100.0));
  command
      .add_option("--defocus", additions.defocus_blur_px, "Diameter of the defocus blur, in pixels")
      ->check(CLI::Range(0.0, 50.0));
}

void AddRenderSceneCommand(CLI::App& app) {
  struct Arguments {
    Path output_path;
    SceneOptions scene_options;
    TrajectoryOptions trajectory_options{.radial_distortion = 0};
  };
  const auto arguments = std::make_shared<Arguments>();
  auto& [output_path, scene_options, trajectory_options] = *arguments;
  CLI::App& render_scene =
      *app.add_subcommand("render-scene", "Render synthetic images with ground truth");
  render_scene.add_option("OUT", output_path, "Output directory for images/, truth/ and depth/")
      ->required();
  render_scene.add_option("--seed", scene_options.seed, "Random seed");
  render_scene
      .add_option("--plain-share", scene_options.textureless_fraction,
                  "Fraction of textureless surfaces")
      ->check(CLI::Range(0.0, 1.0));
  render_scene.add_flag("--indoors", scene_options.is_indoor, "Add walls and a ceiling");
  render_scene.add_option("--photos", trajectory_options.image_count, "Number of images")
      ->check(CLI::Range(1, 10'000));
  render_scene.add_option("--width", trajectory_options.width, "Image width, in pixels")
      ->check(CLI::Range(1, 20'000));
  render_scene.add_option("--height", trajectory_options.height, "Image height, in pixels")
      ->check(CLI::Range(1, 20'000));
  render_scene.add_option("--distortion", trajectory_options.radial_distortion,
                          "Radial distortion coefficient k1");
  render_scene.add_option("--degrees-apart", trajectory_options.angular_step_deg,
                          "Angle between consecutive cameras, in degrees");
  render_scene.add_option("--field", scene_options.field_size_m,
                          "Render open terrain of this side length, in meters");
  render_scene.add_option("--strip-length", trajectory_options.images_per_strip,
                          "Render a nadir flight with this many images per strip");
  render_scene
      .add_option("--camera-height", trajectory_options.arc_height_scale,
                  "Factor on the heights of the arc's cameras, which are 2.8 to 3.5 m")
      ->check(CLI::Range(0.1, 10.0));
  render_scene
      .add_flag("--sky", scene_options.additions.has_open_sky,
                "Replace the walls by a sky with clouds")
      ->excludes("--indoors");
  AddSceneAdditionOptions(render_scene, scene_options.additions);
  render_scene.callback([arguments] {
    Progress silent_progress;
    arguments->trajectory_options.seed = arguments->scene_options.seed;
    WriteSyntheticDataset(arguments->output_path, arguments->scene_options,
                          arguments->trajectory_options, silent_progress);
  });
}

void AddRenderSurveyCommand(CLI::App& app) {
  struct Arguments {
    Path output_path;
    SurveySceneOptions survey_options;
    double readout_time_ms = 0;
  };
  const auto arguments = std::make_shared<Arguments>();
  auto& [output_path, survey_options, readout_time_ms] = *arguments;
  CLI::App& render_survey = *app.add_subcommand(
      "render-survey", "Render an aerial survey of a town, with GNSS tags and GCPs");
  render_survey
      .add_option("OUT", output_path,
                  "Output directory for images/, gcp_list.txt, truth/, truth_maps/ and depth/")
      ->required();
  render_survey.add_option("--seed", survey_options.seed, "Random seed");
  render_survey.add_option("--strips", survey_options.strip_count, "Number of strips")
      ->check(CLI::Range(1, 100));
  render_survey
      .add_option("--strip-length", survey_options.images_per_strip, "Number of images per strip")
      ->check(CLI::Range(2, 100));
  render_survey.add_option("--width", survey_options.width, "Image width, in pixels")
      ->check(CLI::Range(16, 20'000));
  render_survey.add_option("--gps-error", survey_options.gnss_stddev_m,
                           "GNSS standard deviation, in meters; 0 omits the GNSS tags");
  FlightMotion& motion = survey_options.flight_motion;
  render_survey
      .add_option("--speed", motion.speed_m_per_s,
                  "Flight speed, in meters per second; 0 hovers for each image")
      ->check(CLI::Range(0.0, 100.0));
  render_survey
      .add_option("--readout", readout_time_ms,
                  "Readout time, in milliseconds; 0 is a global shutter")
      ->check(CLI::Range(0.0, 200.0));
  render_survey
      .add_option("--angular-rate", motion.angular_rate_stddev_deg_per_s,
                  "Standard deviation of the angular rate, in degrees per second")
      ->check(CLI::Range(0.0, 100.0));
  render_survey.add_flag("--constant-heading", motion.is_heading_constant,
                         "Do not turn the camera with each strip");
  SceneAdditions& additions = survey_options.additions;
  AddSceneAdditionOptions(render_survey, additions);
  render_survey
      .add_option("--stockpiles", additions.stockpile_count,
                  "Number of stockpiles; cones alternate with ridges")
      ->check(CLI::Range(0, 1000));
  render_survey
      .add_option("--warehouse", additions.warehouse_length_m,
                  "Length of a flat-roofed building, in meters; 0 omits it")
      ->check(CLI::Range(0.0, 150.0));
  render_survey
      .add_option("--slope", additions.ground_slope_deg, "Mean slope of the ground, in degrees")
      ->check(CLI::Range(0.0, 15.0));
  render_survey.callback([arguments] {
    Progress silent_progress;
    arguments->survey_options.flight_motion.readout_time_s = arguments->readout_time_ms / 1000;
    WriteSyntheticSurvey(arguments->output_path, arguments->survey_options, silent_progress);
    WriteSurveyTruthMaps(arguments->output_path / "truth_maps", arguments->survey_options);
  });
}

// Adds an option whose value is a key of `values`.
template <typename Enum>
void AddEnumOption(CLI::App& command, const std::string& flag, Enum& target,
                   const std::map<std::string, Enum>& values, const std::string& description) {
  command
      .add_option_function<std::string>(
          flag, [&target, values](const std::string& key) { target = values.at(key); }, description)
      ->check(CLI::IsMember(values));
}

void AddRenderWalkCommand(CLI::App& app) {
  struct Arguments {
    Path output_path;
    WalkOptions options;
    bool is_untagged = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  auto& [output_path, options, is_untagged] = *arguments;
  CLI::App& render_walk = *app.add_subcommand(
      "render-walk", "Render a walk with a pinhole, fisheye or 360-degree camera, or a rig");
  render_walk
      .add_option("OUT", output_path,
                  "Output directory for images/, truth/, depth/ and the rig files")
      ->required();
  render_walk.add_option("--seed", options.seed, "Random seed");
  render_walk.add_flag("--indoors", options.is_indoor, "Walk in a hall instead of a town");
  render_walk.add_option("--frames", options.frame_count, "Number of positions")
      ->check(CLI::Range(1, 10'000));
  render_walk.add_option("--degrees-apart", options.angular_step_deg,
                         "Angle between consecutive positions on the loop, in degrees");
  render_walk.add_option("--heading", options.heading_deg,
                         "Viewing direction, in degrees: 0 is forward, 90 is into the loop");
  AddEnumOption(render_walk, "--lens", options.lens,
                {{"pinhole", WalkLens::kPinhole},
                 {"fisheye", WalkLens::kFisheye},
                 {"equirectangular", WalkLens::kEquirectangular}},
                "Projection; default: pinhole");
  render_walk.add_option("--width", options.width, "Image width, in pixels")
      ->check(CLI::Range(16, 20'000));
  render_walk.add_option("--fov", options.field_of_view_deg,
                         "Horizontal field of view, in degrees");
  AddEnumOption(render_walk, "--rig", options.rig_layout,
                {{"stereo", RigLayout::kStereo}, {"ring", RigLayout::kRing}},
                "Rig layout; default: a single camera");
  render_walk
      .add_option("--ring-cameras", options.ring_camera_count, "Number of cameras of a ring")
      ->check(CLI::Range(2, 32));
  render_walk.add_flag("--no-tags", is_untagged, "Write no EXIF or XMP tags");
  render_walk.callback([arguments] {
    Progress silent_progress;
    WriteSyntheticWalk(arguments->output_path, arguments->options, !arguments->is_untagged,
                       silent_progress);
  });
}

}  // namespace

void AddRenderSetCommands(CLI::App& app) {
  AddRenderSceneCommand(app);
  AddRenderSurveyCommand(app);
  AddRenderWalkCommand(app);
}

}  // namespace relievo
