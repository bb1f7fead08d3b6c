#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "tools/viewer/rerun_plan.h"
#include "tools/viewer/router.h"
#include "tools/viewer/tileset_service.h"

namespace relievo {

// Runs `relievo reconstruct --json` as a child process, one at a time. The destructor kills it.
// Thread-safe.
class RerunService {
 public:
  // `resource_options` replace the recorded ones.
  RerunService(const ViewerSession& session, TilesetService& tilesets,
               OptionValues resource_options);

  // Adds api/rerun, with which the page starts and polls a run, and its /plan and /cancel.
  void AddRoutes(Router& router);

 private:
  struct Status {
    std::string state = "idle";  // Or running, succeeded, failed or cancelled.
    std::string command_line;
    std::deque<std::string> log;  // The latest lines.
    OrderedJson progress;         // The latest stage event.
    OrderedJson summary;
    OrderedJson error;
  };

  RerunPlan PlanFromRequest(const HttpRequest& request) const;
  void StartRun(const RerunPlan& plan);
  void RunChildProcess(std::vector<std::string> arguments, const std::stop_token& stop_token);
  void HandleOutputLine(std::string_view line);
  HttpResponse CreateStatusResponse();

  const ViewerSession& session_;
  TilesetService& tilesets_;
  OptionValues resource_options_;
  Path program_path_;
  std::mutex mutex_;
  Status status_;
  std::jthread worker_;  // Last, so that it is stopped first.
};

}  // namespace relievo
