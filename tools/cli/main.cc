#include <malloc.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <csignal>
#include <print>

#include "relievo/core/error.h"
#include "relievo/io/library_settings.h"
#include "relievo/pipeline/check.h"
#include "relievo/pipeline/demo.h"
#include "relievo/pipeline/json_progress.h"
#include "relievo/pipeline/memory.h"
#include "relievo/pipeline/mesh_path.h"
#include "relievo/sfm/solver_logging.h"
#include "tools/cli/console.h"
#include "tools/cli/flags.h"
#include "tools/cli/manual.h"

namespace relievo {
namespace {

constexpr int kFailureStatus = 1;
constexpr int kUsageErrorStatus = 2;

void CheckArguments(const Arguments& arguments) {
  ValidateUsage([&] {
    CheckOptions(arguments.reconstruct);
    CheckOptions(arguments.stereo.options);
  });
}

void LogSummary(const Summary& summary, const Path& output_directory, Console& console) {
  if (!summary.has_written_results) return;
  const auto log_result = [&](const char* name, const std::string& description) {
    console.LogInfo(std::format("{}: {}", (output_directory / name).string(), description));
  };
  log_result("sparse/0", std::format("registered {} of {} images", summary.registered_image_count,
                                     summary.image_count));
  if (summary.points > 0) log_result("cloud.ply", std::format("{} points", summary.points));
  if (summary.face_count > 0)
    log_result(FindMeshPath(output_directory).filename().c_str(),
               std::format("{} faces", summary.face_count));
  if (summary.textured_face_count > 0)
    log_result("model.glb", std::format("{} faces", summary.textured_face_count));
  for (const std::string& name : summary.map_file_names)
    console.LogInfo((output_directory / name).string());
  log_result("report.html", "open it in a browser");
}

void PrintJsonLine(const std::string& line) {
  std::println("{}", line);
  std::fflush(stdout);
}

// Runs `reconstruct`, and shows its progress and summary on the console or as JSON lines.
void RunWithSummary(const Arguments& arguments, Console& console,
                    const std::function<Summary(Progress&)>& reconstruct) {
  if (!arguments.should_print_json)
    return LogSummary(reconstruct(console), arguments.output_directory, console);
  try {
    JsonProgress progress(PrintJsonLine);
    PrintJsonLine(FormatSummaryEvent(reconstruct(progress)));
  } catch (const std::exception& error) {
    PrintJsonLine(FormatMessageEvent("error", error.what()));
    throw;
  }
}

void RunReconstructCommand(const Arguments& arguments, Console& console) {
  RunWithSummary(arguments, console, [&](Progress& progress) {
    return Reconstruct(arguments.input_path, arguments.output_directory, arguments.reconstruct,
                       progress);
  });
}

void RunDemoCommand(const Arguments& arguments, Console& console) {
  RunWithSummary(arguments, console, [&](Progress& progress) {
    return RunDemo(arguments.output_directory, arguments.reconstruct, progress);
  });
}

void RunCheckCommand(const Arguments& arguments, Console& /*console*/) {
  const PreflightReport report = RunPreflightCheck(arguments.input_path, arguments.reconstruct);
  if (arguments.should_print_json) {
    std::println("{}", FormatPreflightJson(report));
  } else {
    for (const std::string& line : FormatPreflightLines(report))
      std::println("{}", SanitizeForTerminal(line));
  }
  std::fflush(stdout);
  for (const PreflightProblem& problem : report.problems) {
    if (problem.is_fatal) throw Error("reconstruct would fail: {}", problem.message);
  }
}

void RunExportCommand(const Arguments& arguments, Console& console) {
  ExportOptions options = arguments.export_options;
  options.memory_bytes = arguments.reconstruct.memory_bytes;
  options.device = arguments.reconstruct.device;
  const Format format = *arguments.export_format;
  Export(arguments.output_directory, format,
         arguments.export_destination.empty()
             ? arguments.output_directory / GetFormatInfo(format).relative_path
             : arguments.export_destination,
         options, console);
}

void RunCleanCommand(const Arguments& arguments, Console& console) {
  const CleanSummary summary = CleanCache(arguments.output_directory, arguments.clean);
  console.LogInfo(std::format(
      "{}: removed {}; {} remain{}", (arguments.output_directory / "cache").string(),
      FormatByteCount(summary.removed_bytes), FormatByteCount(summary.remaining_bytes),
      arguments.clean.should_remove_all ? "" : " for resuming, which --all removes too"));
}

void RunAlignCommand(const Arguments& arguments, Console& console) {
  const AlignmentResult result =
      AlignFiles(arguments.fixed_image_path, arguments.moving_image_path,
                 arguments.output_directory, arguments.align, arguments.reconstruct.memory_bytes);
  console.LogInfo(std::format("{}: inlier ratio {:.0f}%",
                              (arguments.output_directory / "homography.txt").string(),
                              100 * result.inlier_ratio));
}

void RunBandsCommand(const Arguments& arguments, Console& console) {
  const size_t stack_count = StackBands(
      arguments.input_path, arguments.output_directory,
      {arguments.reconstruct.panel_albedos, arguments.reconstruct.memory_bytes}, console);
  console.LogInfo(std::format("{}: {} stacks", arguments.output_directory.string(), stack_count));
}

// Unlike the library, the program may set the thresholds, which also bounds what it retains.
void TuneAllocator([[maybe_unused]] size_t budget_bytes) {
#ifdef __GLIBC__
  const auto retained_bytes = static_cast<int>(GetRetainedByteCount(budget_bytes));
  mallopt(M_MMAP_THRESHOLD, retained_bytes / 8);
  mallopt(M_TRIM_THRESHOLD, retained_bytes);
  mallopt(M_TOP_PAD, retained_bytes / 4);
  mallopt(M_ARENA_MAX, 2);  // Otherwise each thread retains its own buffers.
#endif
}

void RunViewCommand(const Arguments& arguments, Console& console) {
  TuneAllocator(kViewerMemoryBytes);
  RunViewer(arguments.output_directory, arguments.view,
            ListChangedOptions(arguments.reconstruct, arguments.thread_count), console);
}

using CommandFunction = std::function<void(const Arguments&, Console&)>;

// After parsing, `selected_command` is the function of the command that was given.
void AddCommands(CLI::App& app, Arguments& arguments, CommandFunction& selected_command) {
  ReconstructOptions& options = arguments.reconstruct;
  const auto add_command = [&](const char* name, const char* help,
                               const CommandFunction& function) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([&selected_command, function] {
      selected_command = function;
    });
  };
  const auto add_input_path = [&](CLI::App& command) {
    command.add_option("PHOTOS", arguments.input_path, "Image directory, or a video")->required();
  };
  const auto add_output_directory = [&](CLI::App& command) {
    command.add_option("OUT", arguments.output_directory, "Output directory")->required();
  };
  const auto add_json_lines_flag = [&](CLI::App& command) {
    command.add_flag("--json", arguments.should_print_json,
                     "Print progress events and the summary as JSON lines");
  };

  CLI::App& reconstruct =
      add_command("reconstruct", "Reconstruct a scene from images", RunReconstructCommand);
  add_input_path(reconstruct);
  add_output_directory(reconstruct);
  AddDescribedFlags(reconstruct, DescribeProcessingOptions(options));
  AddDescribedFlags(reconstruct, DescribeInputOptions(options));
  AddDescribedFlags(reconstruct, {DescribeShardOption(options.shard)});
  add_json_lines_flag(reconstruct);

  CLI::App& demo =
      add_command("demo", "Render a synthetic scene and reconstruct it", RunDemoCommand);
  add_output_directory(demo);
  AddDescribedFlags(demo, DescribeProcessingOptions(options));
  add_json_lines_flag(demo);

  CLI::App& check = add_command(
      "check", "Validate the inputs and estimate time, memory and disk space", RunCheckCommand);
  add_input_path(check);
  AddDescribedFlags(check, DescribeProcessingOptions(options));
  AddDescribedFlags(check, DescribeInputOptions(options));
  check.add_flag("--json", arguments.should_print_json, "Print the result as JSON");

  AddExportFlags(add_command("export", "Convert results to another format", RunExportCommand),
                 arguments);

  AddViewFlags(
      add_command("view", "Inspect, measure and crop the results in a browser", RunViewCommand),
      arguments);

  const auto run_measure = [](const Arguments& parsed, Console& console) {
    RunMeasureCommand(parsed.measure, console);
  };
  AddMeasureFlags(add_command("measure", "Measure volumes or profiles", run_measure),
                  arguments.measure);

  CLI::App& clean = add_command("clean", "Remove unused cache entries", RunCleanCommand);
  add_output_directory(clean);
  clean.add_flag("--all", arguments.clean.should_remove_all,
                 "Also remove the entries that the last completed run used");

  AddAlignFlags(
      add_command("align", "Register two images of different wavelengths", RunAlignCommand),
      arguments);

  CLI::App& bands = add_command(
      "bands", "Register the bands of multispectral captures as reflectance", RunBandsCommand);
  bands
      .add_option("CAPTURES", arguments.input_path,
                  "Directory of multispectral captures, or of RGB and NIR pairs")
      ->required();
  add_output_directory(bands);
  AddDescribedFlags(bands, {DescribePanelOption(options.panel_albedos)});

  const auto run_stereo = [](const Arguments& parsed, Console& console) {
    RunStereoCommand(parsed.stereo, parsed.reconstruct.device, parsed.reconstruct.memory_bytes,
                     console);
  };
  AddStereoFlags(add_command("stereo", "Match a rectified stereo pair", run_stereo),
                 arguments.stereo);

  // Hidden commands, whose output the build installs.
  add_command("manual-page", "", [&app](const Arguments&, Console&) {
    std::print("{}", FormatManualPage(app));
  }).group("");
  add_command("bash-completion", "", [&app](const Arguments&, Console&) {
    std::print("{}", FormatBashCompletion(app));
  }).group("");
}

int RunCommandLine(int argc, char** argv, Console& console) {
  Arguments arguments;
  CLI::App app(
      "Relievo reconstructs camera poses, a point cloud, a textured mesh and maps from images.",
      "relievo");
  app.set_version_flag("--version", RELIEVO_VERSION);
  app.require_subcommand(1);
  app.fallthrough();
  AddGlobalFlags(app, arguments);
  CommandFunction command;
  AddCommands(app, arguments, command);
  try {
    app.parse(argc, argv);
    CheckArguments(arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageErrorStatus;
  }
  const size_t budget_bytes = GetMemoryBudget(arguments.reconstruct.memory_bytes);
  TuneAllocator(budget_bytes);
  ConfigureIoLibraries();
  SilenceSolverLogging();
  const int requested_count = arguments.thread_count.value_or(GetAvailableCoreCount());
  const int thread_count = ClampThreadCount(budget_bytes, requested_count);
  if (thread_count < requested_count) {
    console.LogInfo(std::format("using {} threads, the maximum for a memory budget of {}",
                                thread_count, FormatByteCount(budget_bytes)));
  }
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, thread_count);
  tbb::task_arena(thread_count).execute([&] { command(arguments, console); });
  return 0;
}

}  // namespace
}  // namespace relievo

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then fails the write, as a full disk does.
  relievo::Console console;
  try {
    return relievo::RunCommandLine(argc, argv, console);
  } catch (const std::bad_alloc&) {
    console.LogError("out of memory; use fewer --threads or smaller images");
  } catch (const std::exception& error) {
    console.LogError(error.what());
  }
  return relievo::kFailureStatus;
}
