#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/control/control_evaluation.h"
#include "relievo/core/progress.h"
#include "relievo/geo/crs.h"
#include "tools/viewer/marking_run.h"
#include "tools/viewer/session.h"
#include "tools/viewer/warning_collector.h"

namespace relievo {

// A project and what follows from it.
struct ControlState {
  int revision = 0;
  std::shared_ptr<const MarkingRun> run;
  ControlProject project;
  std::optional<Crs> crs;
  ControlFrame frame;
  ControlEvaluation evaluation;
};

// The project that is being marked. Each change is stored in the output directory. Thread-safe.
class ControlSession {
 public:
  using Edit = std::function<void(const MarkingRun&, ControlProject&)>;

  explicit ControlSession(const ViewerSession& session) : session_(session), run_cache_(session) {}

  // The first call resumes the stored project, or else the run's control files.
  std::shared_ptr<const ControlState> GetState(Progress& progress);

  // Changes nothing if `edit` throws or leaves an invalid project, or if `base_revision` is set and
  // outdated, as in a second browser tab.
  std::shared_ptr<const ControlState> ApplyEdit(std::optional<int> base_revision, const Edit& edit,
                                                Progress& progress);

  std::shared_ptr<const MarkingRun> GetRun() { return run_cache_.GetRun(); }

 private:
  void RefreshState(Progress& progress);
  ControlProject ReadInitialProject(const MarkingRun& run, Progress& progress) const;
  void SetProject(std::shared_ptr<const MarkingRun> run, ControlProject project, int revision);

  const ViewerSession& session_;
  MarkingRunCache run_cache_;
  std::mutex mutex_;
  std::shared_ptr<const ControlState> state_;
};

}  // namespace relievo
