#include <CLI/CLI.hpp>
#include <array>
#include <cstdio>
#include <exception>
#include <print>
#include <string>
#include <vector>

#include "relievo/io/library_settings.h"
#include "tools/lab/align_set.h"
#include "tools/lab/candidate_samples.h"
#include "tools/lab/render_model.h"
#include "tools/lab/render_set_commands.h"
#include "tools/lab/train_descriptor.h"
#include "tools/lab/train_forest.h"
#include "tools/lab/train_mlp.h"
#include "tools/lab/train_svm.h"
#include "tools/lab/write_bench_inputs.h"

namespace relievo {
namespace {

int RunLabCommand(int argc, char** argv) {
  CLI::App app("Model training and test data generation for Relievo's developers.", "relievo-lab");
  app.require_subcommand(1);
  app.option_defaults()->always_capture_default();
  Path input_path;
  Path output_path;

  CLI::App& train_forest = *app.add_subcommand("train-forest", "Train SGM-Forest");
  train_forest.add_option("PAIRS", input_path, "Directory of Middlebury 2005 and 2006 pairs")
      ->required();
  train_forest.add_option("WEIGHTS", output_path, "Output directory, normally stereo/weights")
      ->required();
  train_forest.callback([&] { TrainForest(input_path, output_path); });

  uint32_t seed = 0;
  const auto add_classifier_command = [&](const std::string& name, auto train, auto write) {
    CLI::App& command =
        *app.add_subcommand("train-" + name, "Train the classifier of --method " + name);
    command.add_option("PAIRS", input_path, "Directory of Middlebury 2005 and 2006 pairs")
        ->required();
    command
        .add_option("OUTPUT", output_path, "Output file, normally stereo/weights/" + name + ".inc")
        ->required();
    command.add_option("--seed", seed, "Seed of the optimizer");
    command.callback([&, train, write] {
      const SampleSet samples =
          CollectCandidateSamples(LoadCandidateScenes(input_path), GetCandidateForest());
      write(output_path, train(samples, seed));
    });
  };
  add_classifier_command("svm", TrainSvm, WriteSvm);
  add_classifier_command("mlp", TrainMlp, WriteMlp);

  int step_count = 15'000;
  CLI::App& train_descriptor =
      *app.add_subcommand("train-descriptor", "Train the learned stereo cost");
  train_descriptor.add_option("PAIRS", input_path, "Directory of Middlebury 2005 and 2006 pairs")
      ->required();
  train_descriptor.add_option("OUTPUT", output_path, "Output file, normally nn/weights/stereo.inc")
      ->required();
  train_descriptor.add_option("--steps", step_count, "Number of optimizer steps")
      ->check(CLI::PositiveNumber);
  train_descriptor.callback([&] { TrainDescriptor(input_path, output_path, step_count); });

  AddRenderSetCommands(app);

  Path left_path, right_path, model_directory;
  CLI::App& bench_inputs =
      *app.add_subcommand("bench-inputs", "Write the input file of the GPU benchmarks");
  bench_inputs.add_option("LEFT", left_path, "Left image of a rectified pair")->required();
  bench_inputs.add_option("RIGHT", right_path, "Right image of a rectified pair")->required();
  bench_inputs.add_option("PHOTOS", input_path, "Image directory")->required();
  bench_inputs.add_option("CAMERAS", model_directory, "COLMAP model of PHOTOS")->required();
  bench_inputs.add_option("OUTPUT", output_path, "Output file")->required();
  bench_inputs.callback([&] {
    WriteBenchmarkInputs(left_path, right_path, input_path, model_directory, output_path);
  });

  int width_px = 0;
  std::vector<std::string> image_names;
  std::array<int, 3> background_rgb{};
  CLI::App& render_model =
      *app.add_subcommand("render-model", "Render a textured model from given camera poses");
  render_model.add_option("GLB", input_path, "Textured model")->required();
  render_model
      .add_option("CAMERAS", model_directory, "COLMAP model in the coordinate frame of GLB")
      ->required();
  render_model.add_option("OUT", output_path, "Output directory for one PNG file per image")
      ->required();
  render_model.add_option("NAMES", image_names, "Names of the images to render")->required();
  render_model.add_option("--width", width_px, "Output width, in pixels; default: the image width")
      ->check(CLI::PositiveNumber);
  render_model.add_option("--background", background_rgb, "Background color: red, green and blue")
      ->check(CLI::Range(0, 255));
  render_model.callback([&] {
    RenderModelFile(input_path, model_directory, image_names, width_px, background_rgb,
                    output_path);
  });

  std::vector<Path> case_directories;
  CLI::App& align_set =
      *app.add_subcommand("align-set", "Measure the alignment time with a pretrained descriptor");
  align_set.add_option("CASES", case_directories, "Directories with fixed.png and moving.png")
      ->required();
  align_set.callback([&] { std::println("{:.4f}", BenchmarkAlignment(case_directories)); });

  CLI11_PARSE(app, argc, argv);
  return 0;
}

}  // namespace
}  // namespace relievo

int main(int argc, char** argv) {
  try {
    relievo::ConfigureIoLibraries();
    return relievo::RunLabCommand(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
