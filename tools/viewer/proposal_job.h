#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "pipeline/report/json.h"
#include "relievo/core/progress.h"
#include "tools/viewer/control_session.h"
#include "tools/viewer/session.h"

namespace relievo {

// Detects targets in the background, and adds them to the project as proposals. Thread-safe.
class ProposalJob final : private Progress {
 public:
  ProposalJob(const ViewerSession& session, ControlSession& control)
      : session_(session), control_(control) {}

  // Does nothing while a detection is running.
  void Start();
  void Cancel();
  OrderedJson GetStatus();

 private:
  struct Status {
    bool is_running = false;
    std::string stage_name;
    int task_count = 0, completed_task_count = 0;
    size_t proposal_count = 0;
    std::string error;
  };

  void BeginStage(std::string_view name, int task_count) override;
  void Advance(bool is_cached) override;
  // Returns the number of proposed marks.
  size_t AddProposals();

  const ViewerSession& session_;
  ControlSession& control_;
  std::mutex mutex_;
  Status status_;
  std::jthread thread_;  // Last, so that it is joined before the other members are destroyed.
};

}  // namespace relievo
