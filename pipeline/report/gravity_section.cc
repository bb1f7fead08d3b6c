#include "pipeline/report/sections.h"

namespace relievo {
namespace {

std::string_view GetUpSource(const RunContext& context) {
  if (context.georeference.crs) return "georeference";
  const GeoreferenceOptions& options = context.options.georeference;
  const std::array rotation_deg = options.rotation_deg.value_or(std::array<double, 3>{});
  if (options.up_axis != UpAxis::kUnknown || rotation_deg[0] != 0 || rotation_deg[1] != 0)
    return "option";
  return context.gravity ? kGravityCueNames[std::to_underlying(context.gravity->cues.front().cue)]
                         : "known_poses";
}

}  // namespace

OrderedJson CreateGravitySection(const RunContext& context) {
  const UpAxis up_axis = context.georeference.frame.up_axis;
  if (up_axis == UpAxis::kUnknown) return nullptr;
  OrderedJson section = {{"up_axis", kUpAxisNames[std::to_underlying(up_axis)]},
                         {"source", GetUpSource(context)}};
  if (!context.gravity) return section;
  const auto to_degrees = [](double angle_rad) {
    return RoundTo4Decimals(angle_rad / kRadiansPerDegree);
  };
  section["stddev_deg"] = to_degrees(context.gravity->stddev_rad);
  section["ambiguous"] = context.gravity->is_ambiguous;
  for (const GravityCueSummary& cue : context.gravity->cues) {
    section["cues"].push_back({{"name", kGravityCueNames[std::to_underlying(cue.cue)]},
                               {"deviation_deg", to_degrees(cue.deviation_rad)},
                               {"stddev_deg", to_degrees(cue.stddev_rad)},
                               {"weight_fraction", RoundTo4Decimals(cue.weight_fraction)}});
  }
  return section;
}

}  // namespace relievo
