#include "sfm/targets/constellation_matching.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <ranges>
#include <set>

#include "relievo/core/parallel.h"
#include "sfm/targets/constellation_seeds.h"

namespace relievo {
namespace {

// The log evidence of each assignment that was evaluated.
using AssignmentEvidence = std::map<TargetIndices, double>;

struct CandidateMatch {
  double ratio;
  int point_index, target_index;
};

// Returns the matches whose likelihood ratio exceeds `min_ratio`, best first.
std::vector<CandidateMatch> ListCandidateMatches(const ConstellationModel& model,
                                                 const Sim3& world_from_targets, double stddev_m,
                                                 double min_ratio) {
  const Constellation& constellation = model.constellation();
  std::vector<CandidateMatch> matches;
  for (int target_index = 0; target_index < std::ssize(constellation.targets); ++target_index) {
    const Eigen::Vector3d position =
        world_from_targets * constellation.targets[target_index].position;
    for (int point_index = 0; point_index < std::ssize(constellation.points); ++point_index) {
      const double ratio = model.ComputeMatchRatio(
          point_index, target_index, model.ComputeSquaredResidual(point_index, position), stddev_m);
      if (ratio > min_ratio) matches.push_back({ratio, point_index, target_index});
    }
  }
  std::ranges::stable_sort(matches, std::greater(), &CandidateMatch::ratio);
  return matches;
}

void RecordEvidence(const ConstellationModel& model, const TargetIndices& target_indices,
                    AssignmentEvidence& evidence) {
  if (!evidence.contains(target_indices))
    evidence[target_indices] = model.ComputeLogEvidence(target_indices);
}

// Alternates between assigning the nearest targets and fitting, with a shrinking tolerance.
AssignmentEvidence RefineConstellationSeed(const ConstellationModel& model, Sim3 transform) {
  constexpr double kMinRatio = 0.15;
  const Constellation& constellation = model.constellation();
  AssignmentEvidence evidence;
  for (const double stddev_m : model.stddevs_m()) {
    TargetIndices target_indices(constellation.points.size(), -1);
    std::vector<bool> is_taken(constellation.targets.size(), false);
    for (const auto& [ratio, point_index, target_index] :
         ListCandidateMatches(model, transform, stddev_m, kMinRatio)) {
      if (target_indices[point_index] >= 0 || is_taken[target_index]) continue;
      target_indices[point_index] = target_index;
      is_taken[target_index] = true;
    }
    if (evidence.contains(target_indices)) continue;
    RecordEvidence(model, target_indices, evidence);
    transform = model.FitTransform(target_indices).value_or(transform);
  }
  return evidence;
}

// Evaluates the assignments that differ from `base` in one point, or by an exchange of two targets.
void RecordNeighborEvidence(const ConstellationModel& model, const TargetIndices& base,
                            AssignmentEvidence& evidence) {
  constexpr int kMaxAlternativeCount = 4;
  const std::optional<Sim3> transform = model.FitTransform(base);
  if (!transform) return;
  std::vector<int> alternative_counts(base.size(), 0);
  for (const auto& [ratio, point_index, target_index] :
       ListCandidateMatches(model, *transform, model.stddevs_m().front(), 1e-3)) {
    if (++alternative_counts[point_index] > kMaxAlternativeCount) continue;
    TargetIndices neighbor = base;
    if (target_index != base[point_index])
      std::ranges::replace(neighbor, target_index, base[point_index]);
    neighbor[point_index] = target_index;
    RecordEvidence(model, neighbor, evidence);
  }
  for (size_t i = 0; i < base.size(); ++i) {
    TargetIndices neighbor = base;
    neighbor[i] = -1;
    RecordEvidence(model, neighbor, evidence);
  }
}

AssignmentEvidence SearchAssignments(const ConstellationModel& model) {
  // An expansion costs time and memory quadratic in the number of points.
  const size_t expansion_count =
      std::clamp<size_t>(400 / model.constellation().points.size(), 2, 40);
  const std::vector<Sim3> seeds = ProposeConstellationTransforms(model);
  std::vector<AssignmentEvidence> seed_evidence(seeds.size());
  ParallelFor(static_cast<int>(seeds.size()),
              [&](int i) { seed_evidence[i] = RefineConstellationSeed(model, seeds[i]); });
  AssignmentEvidence evidence;
  for (AssignmentEvidence& entries : seed_evidence) evidence.merge(entries);
  // A best-first search, which also gives the rivals of the best assignment their neighbors.
  std::set<TargetIndices> expanded;
  for (size_t step = 0; step < expansion_count; ++step) {
    auto open_entries = evidence | std::views::filter([&](const auto& entry) {
                          return !expanded.contains(entry.first);
                        });
    if (open_entries.empty()) break;
    const TargetIndices& base =
        std::ranges::max_element(open_entries, {}, &AssignmentEvidence::value_type::second)->first;
    expanded.insert(base);
    RecordNeighborEvidence(model, base, evidence);
  }
  RecordEvidence(model, TargetIndices(model.constellation().points.size(), -1), evidence);
  return evidence;
}

}  // namespace

ConstellationMatch MatchConstellation(const Constellation& constellation) {
  constexpr double kMinProbability = 0.95;
  ConstellationMatch match{TargetIndices(constellation.points.size(), -1)};
  if (constellation.targets.empty() || constellation.points.size() < (constellation.prior ? 1 : 3))
    return match;
  const ConstellationModel model(constellation);
  if (!(model.radius_m() > 0)) return match;
  const AssignmentEvidence evidence = SearchAssignments(model);
  const auto& [best, max_log_evidence] =
      *std::ranges::max_element(evidence, {}, &AssignmentEvidence::value_type::second);
  double weight_sum = 0;
  std::vector<double> agreeing_weights(best.size(), 0);
  for (const auto& [target_indices, log_evidence] : evidence) {
    const double weight = std::exp(log_evidence - max_log_evidence);
    weight_sum += weight;
    for (size_t i = 0; i < best.size(); ++i)
      agreeing_weights[i] += target_indices[i] == best[i] ? weight : 0;
  }
  for (size_t i = 0; i < best.size(); ++i) {
    if (best[i] < 0 || agreeing_weights[i] < kMinProbability * weight_sum) continue;
    match.target_indices[i] = best[i];
    if (!match.world_from_targets) match.world_from_targets = model.FitTransform(best);
  }
  // A single fixed point, such as the center of a symmetric layout, determines no transform.
  if (!model.FitTransform(match.target_indices)) {
    match = {TargetIndices(best.size(), -1)};
    match.is_ambiguous =
        std::exp(evidence.at(match.target_indices) - max_log_evidence) < weight_sum / 2;
  }
  return match;
}

}  // namespace relievo
