#include "tools/viewer/proposal_job.h"

#include <algorithm>
#include <exception>
#include <memory>
#include <vector>

#include "relievo/core/cancellation.h"
#include "relievo/core/error.h"
#include "relievo/pipeline/target_detection.h"

namespace relievo {

void ProposalJob::Start() {
  const std::scoped_lock lock(mutex_);
  if (status_.is_running) return;
  status_ = {.is_running = true};
  thread_ = std::jthread([this](const std::stop_token& stop_token) {
    Status result;
    try {
      const CancellationScope scope(stop_token);
      result.proposal_count = AddProposals();
    } catch (const std::exception& error) {
      result.error = error.what();
    }
    const std::scoped_lock result_lock(mutex_);
    status_ = result;
  });
}

void ProposalJob::Cancel() {
  const std::scoped_lock lock(mutex_);
  thread_.request_stop();
}

OrderedJson ProposalJob::GetStatus() {
  const std::scoped_lock lock(mutex_);
  return {{"is_running", status_.is_running},
          {"stage", status_.stage_name},
          {"task_count", status_.task_count},
          {"completed_task_count", status_.completed_task_count},
          {"proposal_count", status_.proposal_count},
          {"error", status_.error}};
}

void ProposalJob::BeginStage(std::string_view name, int task_count) {
  const std::scoped_lock lock(mutex_);
  status_ = {true, std::string(name), task_count};
}

void ProposalJob::Advance(bool /*is_cached*/) {
  const std::scoped_lock lock(mutex_);
  ++status_.completed_task_count;
}

size_t ProposalJob::AddProposals() {
  const std::shared_ptr<const ControlState> state = control_.GetState(*this);
  std::vector<Marker> markers = state->project.markers;
  std::erase_if(markers,
                [](const Marker& marker) { return marker.role == Marker::Role::kScaleBarEnd; });
  if (markers.empty()) throw Error("target detection needs a list of coordinates");
  const MarkProposal proposal =
      ProposeMarks(session_.output_directory(), *state->crs, markers,
                   {.image_directory = session_.FindImageDirectory()}, *this);
  if (!proposal.failure_reason.empty()) throw Error("{}", proposal.failure_reason);
  size_t proposal_count = 0;
  // Another tab may have changed the project meanwhile.
  const auto add_proposals = [&](const MarkingRun& /*run*/, ControlProject& project) {
    for (size_t i = 0; i < project.markers.size(); ++i) {
      const Marker& marker = project.markers[i];
      const auto source = std::ranges::find(markers, marker.label, &Marker::label);
      if (source == markers.end() || marker.role == Marker::Role::kScaleBarEnd) continue;
      project.proposals[i] = proposal.observations[source - markers.begin()];
      std::erase_if(project.proposals[i], [&](const MarkerObservation& mark) {
        return std::ranges::contains(marker.observations, mark.image_name,
                                     &MarkerObservation::image_name);
      });
      proposal_count += project.proposals[i].size();
    }
  };
  control_.ApplyEdit(std::nullopt, add_proposals, *this);
  return proposal_count;
}

}  // namespace relievo
