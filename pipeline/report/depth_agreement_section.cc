#include "pipeline/report/sections.h"
#include "relievo/core/statistics.h"
#include "relievo/mvs/depth_agreement.h"

namespace relievo {

void AddDepthAgreementSection(const RunContext& context, OrderedJson& report) {
  if (!context.raw_depth) return;
  const CachedViews& views = *context.raw_depth;
  const std::vector<std::optional<double>> view_errors_px = MeasureDepthDisagreement(
      views, context.view_selections, context.runner.memory_budget_bytes());
  std::map<std::string, std::vector<double>> errors_by_image_name;  // A wide image has several.
  std::vector<int> long_sides_px;
  for (int view_index = 0; view_index < views.size(); ++view_index) {
    if (!view_errors_px[view_index]) continue;
    errors_by_image_name[views[view_index].image.name].push_back(*view_errors_px[view_index]);
    const PinholeCamera& camera = views[view_index].view.camera;
    long_sides_px.push_back(std::max(camera.width, camera.height));
  }
  if (long_sides_px.empty()) return;
  std::vector<double> image_errors_px;
  for (OrderedJson& image : report.at("images")) {
    const auto errors_px = errors_by_image_name.find(image.at("name"));
    if (errors_px == errors_by_image_name.end()) continue;
    image["depth_disagreement_px"] =
        RoundTo4Decimals(image_errors_px.emplace_back(ComputeMedian(errors_px->second)));
  }
  report["depth_agreement"] = {
      {"median_disagreement_px", RoundTo4Decimals(ComputeMedian(std::move(image_errors_px)))},
      {"long_side_px", ComputeMedian(std::move(long_sides_px))}};
}

}  // namespace relievo
