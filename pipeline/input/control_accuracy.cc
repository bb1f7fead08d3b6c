#include "pipeline/input/control_accuracy.h"

#include <algorithm>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include "relievo/core/statistics.h"
#include "relievo/core/text.h"

namespace relievo {

Eigen::Vector2d ApplyStatedAccuracy(double min_stddev_m, ControlList& list, Progress& progress) {
  constexpr double kVerticalStddevRatio = 1.5;
  constexpr double kMaxStddevRatio = 5;  // Such a point would have 4% of the others' weight.
  constexpr size_t kMinGcpCount = 3;
  std::vector<double> horizontal_stddevs_m, vertical_stddevs_m;
  for (size_t i = 0; i < list.markers.size(); ++i) {
    if (list.markers[i].role != Marker::Role::kGcp) continue;
    horizontal_stddevs_m.push_back(list.stddevs[i].x());
    vertical_stddevs_m.push_back(list.stddevs[i].y());
  }
  if (horizontal_stddevs_m.empty()) return {min_stddev_m, kVerticalStddevRatio * min_stddev_m};
  // Among few GCPs, each is needed, so the least accurate ones raise the value for all.
  const double fraction =
      std::max(0.5, (kMinGcpCount - 0.5) / static_cast<double>(horizontal_stddevs_m.size()));
  const double horizontal_m =
      std::max(min_stddev_m, ComputeQuantile(horizontal_stddevs_m, fraction));
  const double stated_vertical_m = ComputeQuantile(vertical_stddevs_m, fraction);
  Eigen::Vector2d stddevs_m(horizontal_m,
                            stated_vertical_m > 0
                                ? std::max(kVerticalStddevRatio * min_stddev_m, stated_vertical_m)
                                : kVerticalStddevRatio * horizontal_m);

  std::vector<Marker> markers = std::exchange(list.markers, {});
  const std::vector<Eigen::Vector2d> stated_stddevs_m = std::exchange(list.stddevs, {});
  std::vector<std::string> removed_labels;
  for (size_t i = 0; i < markers.size(); ++i) {
    if ((stated_stddevs_m[i].array() > kMaxStddevRatio * stddevs_m.array()).any()) {
      removed_labels.push_back(markers[i].label);
    } else {
      list.markers.push_back(std::move(markers[i]));
      list.stddevs.push_back(stated_stddevs_m[i]);
    }
  }
  if (!removed_labels.empty()) {
    progress.LogWarning(std::format(
        "{}: ignoring the points whose stated error is over {} times that of the others ({:.3g} m "
        "horizontally, {:.3g} m vertically): {}",
        list.declaration.source_name, kMaxStddevRatio, stddevs_m.x(), stddevs_m.y(),
        SummarizeNames(removed_labels)));
  }
  return stddevs_m;
}

}  // namespace relievo
