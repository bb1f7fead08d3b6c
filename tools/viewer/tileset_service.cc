#include "tools/viewer/tileset_service.h"

#include <chrono>

#include "pipeline/runtime/file_digests.h"
#include "relievo/core/cancellation.h"

namespace relievo {
namespace {

TilesetContent ParseTilesetContent(const HttpRequest& request) {
  const std::string& name = request.GetParameter("content");
  if (name != "cloud" && name != "model") throw Error("content: '{}' is not cloud or model", name);
  return name == "cloud" ? TilesetContent::kCloud : TilesetContent::kModel;
}

}  // namespace

TilesetService::TilesetService(const ViewerSession& session)
    : session_(session), cache_(session.output_directory()) {}

void TilesetService::AddRoutes(Router& router) {
  router.AddPost("api/tileset", [this](const HttpRequest& request) {
    return CreateJsonResponse(RequestTileset(ParseTilesetContent(request)));
  });
  router.AddGet("api/tile", [this](const HttpRequest& request) {
    std::unique_lock lock(mutex_);
    const Path directory = results_[ParseTilesetContent(request)].directory;
    lock.unlock();
    if (directory.empty() || directory.filename() != request.GetParameter("id"))
      throw HttpError(HttpStatus::kConflict, "the results have changed; reload the page");
    return CreateBinaryResponse(
        ReadFile(ResolveFileWithin(directory, request.GetParameter("name"))));
  });
}

OrderedJson TilesetService::RequestTileset(TilesetContent content) {
  constexpr std::chrono::milliseconds kPollDuration(400);
  const std::optional<Path> source = FindTilesetSource(session_.output_directory(), content);
  if (!source) throw HttpError(HttpStatus::kNotFound, "the output directory has no such result");
  const std::string source_status =
      HashFileStatus(session_.ResolveOutputPath(source->filename())).digest();
  std::unique_lock lock(mutex_);
  Result& result = results_[content];
  const auto is_finished = [&] {
    return result.source_status == source_status && (result.error || exists(result.directory));
  };
  if (!is_finished() && !is_working_ && !is_suspended_)
    StartWorker(content, *source, source_status);
  if (!worker_finished_.wait_for(lock, kPollDuration, is_finished)) {
    return {{"stage", stage_name_},
            {"task_count", task_count_},
            {"completed_task_count", completed_task_count_}};
  }
  // The next request tries again.
  if (result.error) throw Error("{}", *std::exchange(result, {}).error);
  return {{"id", result.directory.filename().string()}};
}

void TilesetService::StartWorker(TilesetContent content, const Path& source,
                                 const std::string& source_status) {
  is_working_ = true;
  task_count_ = completed_task_count_ = 0;
  worker_ = std::jthread([=, this](const std::stop_token& stop_token) {
    const CancellationScope scope(stop_token);
    Result result{source_status};
    try {
      result.directory = cache_.FindOrWriteTileset(content, source, *this);
    } catch (const std::exception& error) {
      result = stop_token.stop_requested() ? Result() : Result{source_status, {}, error.what()};
    }
    const std::scoped_lock lock(mutex_);
    results_[content] = result;
    is_working_ = false;
    worker_finished_.notify_all();
  });
}

void TilesetService::Suspend() {
  std::unique_lock lock(mutex_);
  is_suspended_ = true;
  worker_.request_stop();
  worker_finished_.wait(lock, [&] { return !is_working_; });
}

void TilesetService::Resume() {
  const std::scoped_lock lock(mutex_);
  is_suspended_ = false;
}

void TilesetService::BeginStage(std::string_view name, int task_count) {
  const std::scoped_lock lock(mutex_);
  stage_name_ = name;
  task_count_ = task_count;
  completed_task_count_ = 0;
}

void TilesetService::Advance(bool /*is_cached*/) {
  const std::scoped_lock lock(mutex_);
  ++completed_task_count_;
}

}  // namespace relievo
