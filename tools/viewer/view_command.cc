#include "tools/viewer/view_command.h"

#include <semaphore.h>

#include <csignal>
#include <cstdio>
#include <print>

#include "pipeline/runtime/output_names.h"
#include "tools/viewer/http_server.h"
#include "tools/viewer/rerun_service.h"
#include "tools/viewer/routes.h"
#include "tools/viewer/tileset_service.h"

namespace relievo {
namespace {

// A blocked signal and `sigwait` would need no handler, but a rerun would inherit the signal mask.
sem_t termination_semaphore;

void InstallTerminationHandler() {
  sem_init(&termination_semaphore, 0, 0);
  struct sigaction action{};
  action.sa_handler = [](int) { sem_post(&termination_semaphore); };
  action.sa_flags = SA_RESTART | SA_RESETHAND;  // A second signal ends the process at once.
  for (const int signal_number : {SIGINT, SIGTERM}) sigaction(signal_number, &action, nullptr);
}

void WaitForTermination() {
  while (sem_wait(&termination_semaphore) != 0) {
  }
}

}  // namespace

void RunViewer(const Path& output_directory, const ViewOptions& options,
               const OptionValues& resource_options, Progress& progress) {
  if (!is_directory(output_directory / kSparseModelName)) {
    throw Error("{} is not the output directory of a reconstruction: it has no {}",
                output_directory.string(), kSparseModelName);
  }
  if (options.image_directory && !is_directory(*options.image_directory))
    throw Error("--photos: {} is not a directory", options.image_directory->string());
  const ViewerSession session(output_directory, options.image_directory);
  if (!session.FindImageDirectory())
    progress.LogWarning("cannot find the images; specify their directory with --photos");

  TilesetService tilesets(session);
  RerunService reruns(session, tilesets, resource_options);
  Router router;
  tilesets.AddRoutes(router);
  reruns.AddRoutes(router);
  AddPageRoutes(router, session);
  AddSceneRoutes(router, session);
  AddRasterRoutes(router, session);
  AddMeasurementRoutes(router, session);
  AddControlRoutes(router, session);

  InstallTerminationHandler();
  const HttpServer server(router, options.port);
  std::println("{}", server.GetUrl());
  std::fflush(stdout);
  progress.LogInfo("open this URL in a browser on this computer; press Ctrl+C to stop");
  WaitForTermination();
}

}  // namespace relievo
