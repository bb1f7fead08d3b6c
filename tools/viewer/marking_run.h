#pragma once

#include <filesystem>
#include <memory>
#include <mutex>

#include "pipeline/control/control_frame.h"
#include "pipeline/control/marking_scene.h"
#include "tools/viewer/session.h"

namespace relievo {

// The results in which points are marked.
struct MarkingRun {
  MarkingScene scene;
  RunGeoreference georeference;
};

// Reads the results on first use, and again after a run has replaced them. Thread-safe.
class MarkingRunCache {
 public:
  explicit MarkingRunCache(const ViewerSession& session) : session_(session) {}

  std::shared_ptr<const MarkingRun> GetRun();

 private:
  const ViewerSession& session_;
  std::mutex mutex_;
  std::shared_ptr<const MarkingRun> run_;
  std::filesystem::file_time_type write_time_;
};

}  // namespace relievo
