#include "tools/viewer/rerun_service.h"

#include "relievo/core/cancellation.h"
#include "relievo/io/process.h"

namespace relievo {

RerunService::RerunService(const ViewerSession& session, TilesetService& tilesets,
                           OptionValues resource_options)
    : session_(session),
      tilesets_(tilesets),
      resource_options_(std::move(resource_options)),
      program_path_(std::filesystem::read_symlink("/proc/self/exe")) {}

void RerunService::AddRoutes(Router& router) {
  router.AddPost("api/rerun/plan", [this](const HttpRequest& request) {
    const RerunPlan plan = PlanFromRequest(request);
    return CreateJsonResponse({{"command_line", FormatCommandLine(plan.arguments)},
                               {"until", plan.until},
                               {"has_all_options", plan.has_all_options},
                               {"error", plan.error ? OrderedJson(*plan.error) : OrderedJson()}});
  });
  router.AddPost("api/rerun", [this](const HttpRequest& request) {
    StartRun(PlanFromRequest(request));
    return CreateStatusResponse();
  });
  router.AddPost("api/rerun/cancel", [this](const HttpRequest&) {
    const std::scoped_lock lock(mutex_);
    worker_.request_stop();
    return CreateJsonResponse(OrderedJson::object());
  });
  router.AddGet("api/rerun", [this](const HttpRequest&) { return CreateStatusResponse(); });
}

RerunPlan RerunService::PlanFromRequest(const HttpRequest& request) const {
  return PlanRerun(session_, resource_options_, request.ParseJsonBody().at("options"));
}

void RerunService::StartRun(const RerunPlan& plan) {
  if (plan.error) throw Error("{}", *plan.error);
  const std::scoped_lock lock(mutex_);
  if (status_.state == "running")
    throw HttpError(HttpStatus::kConflict, "a run is already in progress");
  status_ = {.state = "running", .command_line = FormatCommandLine(plan.arguments)};
  worker_ = std::jthread([this, arguments = plan.arguments](const std::stop_token& stop_token) {
    RunChildProcess(arguments, stop_token);
  });
}

void RerunService::RunChildProcess(std::vector<std::string> arguments,
                                   const std::stop_token& stop_token) {
  arguments.insert(arguments.begin(), program_path_);
  arguments.emplace_back("--json");
  tilesets_.Suspend();
  std::optional<std::string> failure;
  try {
    const CancellationScope scope(stop_token);
    const int exit_status =
        RunProgram(std::move(arguments), [this](std::string_view line) { HandleOutputLine(line); });
    if (exit_status != 0) failure = std::format("relievo exited with status {}", exit_status);
  } catch (const std::exception& error) {
    failure = error.what();
  }
  tilesets_.Resume();
  const std::scoped_lock lock(mutex_);
  status_.state = !failure ? "succeeded" : stop_token.stop_requested() ? "cancelled" : "failed";
  if (status_.state == "failed" && status_.error.is_null()) status_.error = *failure;
}

void RerunService::HandleOutputLine(std::string_view line) {
  constexpr size_t kMaxLogLineCount = 200;
  const OrderedJson event = OrderedJson::parse(line, nullptr, /*allow_exceptions=*/false);
  const std::scoped_lock lock(mutex_);
  // The lines of stderr are not JSON. One of them repeats the error event.
  const std::string type = event.is_object() ? event.value("type", "") : "";
  if (type.empty()) {
    if (status_.error.is_null()) status_.log.emplace_back(line);
  } else if (type == "summary") {
    status_.summary = event;
  } else if (type == "error") {
    status_.error = event.at("message");
  } else if (type.starts_with("stage_")) {
    status_.progress = event;
  } else {
    status_.log.push_back((type == "warning" ? "warning: " : "") + event.value("message", ""));
  }
  if (status_.log.size() > kMaxLogLineCount) status_.log.pop_front();
}

HttpResponse RerunService::CreateStatusResponse() {
  const std::scoped_lock lock(mutex_);
  return CreateJsonResponse({{"state", status_.state},
                             {"command_line", status_.command_line},
                             {"log", status_.log},
                             {"progress", status_.progress},
                             {"summary", status_.summary},
                             {"error", status_.error}});
}

}  // namespace relievo
