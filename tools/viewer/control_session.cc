#include "tools/viewer/control_session.h"

#include <algorithm>
#include <exception>
#include <format>
#include <utility>

#include "io/survey/survey_rows.h"
#include "pipeline/control/control_json.h"
#include "tools/viewer/control_import.h"
#include "tools/viewer/router.h"

namespace relievo {
namespace {

// Unlike gcp_list.txt, it also has the unmarked points and the proposals.
constexpr const char* kControlProjectName = ".relievo-control";

bool HaveSameCoordinates(const ControlProject& first, const ControlProject& second) {
  return first.crs_code == second.crs_code &&
         std::ranges::equal(first.markers, second.markers, IsSamePosition, &Marker::position,
                            &Marker::position);
}

// `project` has the files that precede `file` in `ListKnownControlFiles`.
bool IsNeededAtStart(const KnownControlFile& file, const ControlProject& project) {
  if (file.has_scale_bars) return project.scale_bars.empty();
  if (!file.has_detected_marks) return project.crs_code.empty();
  // Otherwise they are from an earlier run.
  return std::ranges::any_of(project.markers,
                             [](const Marker& marker) { return marker.observations.empty(); });
}

}  // namespace

std::shared_ptr<const ControlState> ControlSession::GetState(Progress& progress) {
  const std::scoped_lock lock(mutex_);
  RefreshState(progress);
  return state_;
}

std::shared_ptr<const ControlState> ControlSession::ApplyEdit(std::optional<int> base_revision,
                                                              const Edit& edit,
                                                              Progress& progress) {
  const std::scoped_lock lock(mutex_);
  RefreshState(progress);
  if (base_revision && *base_revision != state_->revision) {
    throw HttpError(HttpStatus::kConflict,
                    "the marks were changed in another tab, so this change was not applied");
  }
  ControlProject project = state_->project;
  edit(*state_->run, project);
  SetProject(state_->run, std::move(project), state_->revision + 1);
  try {
    WriteFile(session_.output_directory() / kControlProjectName,
              SerializeJson(SerializeControlProject(state_->project), -1));
  } catch (const std::exception& error) {
    progress.LogWarning(std::format(
        "the marks are kept only until relievo view ends, so download them: {}", error.what()));
  }
  return state_;
}

void ControlSession::RefreshState(Progress& progress) {
  const std::shared_ptr<const MarkingRun> run = run_cache_.GetRun();
  if (!state_) {
    SetProject(run, ReadInitialProject(*run, progress), 0);
  } else if (state_->run != run) {
    SetProject(run, state_->project, state_->revision);
  }
}

ControlProject ControlSession::ReadInitialProject(const MarkingRun& run, Progress& progress) const {
  ControlProject project;
  std::optional<std::filesystem::file_time_type> project_time;
  if (session_.ContainsOutput(kControlProjectName)) {
    const Path path = session_.ResolveOutputPath(kControlProjectName);
    try {
      project = ParseControlProject(OrderedJson::parse(ReadFile(path)));
      project_time = last_write_time(path);
    } catch (const std::exception& error) {
      throw Error("cannot read the marks in {}: {}; repair or remove that file", path.string(),
                  error.what());
    }
  }
  for (const KnownControlFile& file : ListKnownControlFiles(session_)) {
    // The stored project must not revert a later correction of the run's input.
    const bool is_needed = project_time
                               ? file.is_run_input && last_write_time(file.path) > *project_time
                               : IsNeededAtStart(file, project);
    if (!is_needed) continue;
    try {
      ImportKnownControlFile(session_, run, file, project, progress);
    } catch (const Error& error) {
      progress.LogWarning(error.what());
    }
  }
  return project;
}

void ControlSession::SetProject(std::shared_ptr<const MarkingRun> run, ControlProject project,
                                int revision) {
  ValidateControlProject(project);
  ControlState state{revision, std::move(run), std::move(project)};
  // PROJ takes far longer than everything else that follows a click.
  if (state_ && state_->run == state.run && HaveSameCoordinates(state_->project, state.project)) {
    state.crs = state_->crs;
    state.frame = state_->frame;
  } else {
    if (!state.project.crs_code.empty()) state.crs = ParseCrsCandidates(state.project.crs_code)[0];
    state.frame = ComputeControlFrame(state.crs.value_or(Crs()), state.project.markers,
                                      state.run->georeference);
  }
  state.evaluation =
      EvaluateControl(state.run->scene, state.run->georeference, state.project, state.frame);
  state_ = std::make_shared<ControlState>(std::move(state));
}

}  // namespace relievo
