#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "tools/viewer/router.h"
#include "tools/viewer/session.h"
#include "tools/viewer/tileset_cache.h"

namespace relievo {

// Prepares the tilesets that the page requests, one at a time and in the background. Thread-safe.
class TilesetService final : private Progress {
 public:
  explicit TilesetService(const ViewerSession& session);

  // Adds api/tileset, which the page polls until the tileset is ready, and api/tile.
  void AddRoutes(Router& router);

  // Cancels the work in progress, and starts no other until `Resume`. A run needs the cores, and
  // removes temporary files from the cache.
  void Suspend();
  void Resume();

 private:
  struct Result {
    std::string source_status;  // The digest of the source's status when the work began.
    Path directory;
    std::optional<std::string> error;
  };

  void BeginStage(std::string_view name, int task_count) override;
  void Advance(bool is_cached) override;

  OrderedJson RequestTileset(TilesetContent content);
  void StartWorker(TilesetContent content, const Path& source, const std::string& source_status);

  const ViewerSession& session_;
  TilesetCache cache_;  // Used only by `worker_`.
  std::mutex mutex_;
  std::condition_variable worker_finished_;
  std::map<TilesetContent, Result> results_;
  bool is_working_ = false;
  bool is_suspended_ = false;
  std::string stage_name_;
  int task_count_ = 0;
  int completed_task_count_ = 0;
  std::jthread worker_;  // Last, so that it is stopped first.
};

}  // namespace relievo
