#include "pipeline/runtime/publisher.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "pipeline/runtime/previous_results.h"

namespace relievo {

Publisher::Publisher(std::span<const StageDefinition> graph, OutputDirectory& output_directory,
                     const TaskRunner& runner, std::vector<Path> input_paths)
    : graph_(graph),
      output_directory_(output_directory),
      runner_(runner),
      input_paths_(std::move(input_paths)) {}

bool Publisher::HasChangedKey(StageId stage, const StageResult& result) const {
  return !result.key.empty() && result.key != output_directory_.GetStageKey(stage);
}

std::set<StageId> Publisher::FindDependents(StageId stage) const {
  std::set<StageId> dependents = {stage};
  for (const StageDefinition& definition : graph_) {
    if (std::ranges::any_of(definition.dependencies,
                            [&](StageId dependency) { return dependents.contains(dependency); }))
      dependents.insert(definition.id);
  }
  return dependents;
}

std::map<std::string, StageId> Publisher::FindStaleArtifacts() const {
  std::map<std::string, StageId> stage_by_artifact;
  const auto add_artifacts = [&](StageId stage, const std::set<std::string>& excluded_names) {
    for (const std::string_view prefix : graph_[std::to_underlying(stage)].output_prefixes) {
      for (const std::string& name : output_directory_.ListArtifacts(prefix)) {
        const bool is_input = std::ranges::any_of(input_paths_, [&](const Path& input_path) {
          return IsWithin(input_path, output_directory_.path() / name);
        });
        if (!is_input && !excluded_names.contains(name)) stage_by_artifact.emplace(name, stage);
      }
    }
  };
  std::set<StageId> stale_stages;
  for (const auto& [stage, result] : deferred_results_) {
    if (HasChangedKey(stage, result)) stale_stages.merge(FindDependents(stage));
    if (!result.should_keep_unlisted_outputs) {
      add_artifacts(stage, result.outputs.artifacts | std::views::transform(&Artifact::name) |
                               std::ranges::to<std::set>());
    }
  }
  for (const StageId stage : stale_stages) add_artifacts(stage, {});
  for (const auto& [stage, result] : deferred_results_) {
    for (const Artifact& artifact : result.outputs.artifacts) {
      if (output_directory_.IsUpToDate(artifact.name, artifact.key))
        stage_by_artifact.erase(artifact.name);
    }
  }
  return stage_by_artifact;
}

void Publisher::Submit(StageId stage, StageResult result) {
  const bool is_deferring = !deferred_results_.empty();
  deferred_results_.emplace(stage, std::move(result));
  if (!is_deferring && FindStaleArtifacts().empty()) Flush();
}

void Publisher::Flush() {
  const auto stale_names = FindStaleArtifacts() | std::views::keys | std::ranges::to<std::vector>();
  const Path previous_directory =
      stale_names.empty()
          ? Path()
          : MoveToPrevious(output_directory_, stale_names, Retention::kUntilReplaced);
  try {
    for (const auto& [stage, result] : std::exchange(deferred_results_, {})) {
      // Before the key is recorded, so that a run that is interrupted here repeats it.
      if (result.on_publish) result.on_publish();
      if (!result.key.empty()) output_directory_.SetStageKey(stage, result.key);
      output_directory_.WriteArtifacts(result.outputs, runner_);
    }
  } catch (...) {
    if (!previous_directory.empty())
      runner_.progress().LogInfo(
          std::format("the earlier results are in {}", previous_directory.string()));
    throw;
  }
}

}  // namespace relievo
