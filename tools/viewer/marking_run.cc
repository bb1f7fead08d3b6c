#include "tools/viewer/marking_run.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <system_error>

#include "pipeline/report/json.h"
#include "pipeline/runtime/output_names.h"
#include "pipeline/runtime/run_record.h"
#include "relievo/io/colmap.h"
#include "tools/viewer/run_summary.h"

namespace relievo {
namespace {

// Without them, as in a report of schema version 1, residuals come from a similarity fit.
std::vector<RunGeoreference::Gcp> ReadReportedGcps(const ViewerSession& session) {
  std::vector<RunGeoreference::Gcp> gcps;
  const OrderedJson report =
      OrderedJson::parse(ReadFile(session.ResolveOutputPath(kReportJsonName)));
  for (const OrderedJson& marker :
       report.value(OrderedJson::json_pointer("/georeference/markers"), OrderedJson::array())) {
    if (marker.at("role") == "checkpoint" || !marker.contains("residual_m")) continue;
    RunGeoreference::Gcp& gcp = gcps.emplace_back();
    gcp.is_outlier = marker.at("role") == "unused";
    for (int axis = 0; axis < 3; ++axis) {
      const OrderedJson& value = marker.at("residual_m").at(axis);
      gcp.residual_m[axis] = value.is_null() ? NAN : value.get<double>();
    }
  }
  return gcps;
}

MarkingRun ReadMarkingRun(const ViewerSession& session) {
  RunGeoreference georeference;
  if (const std::optional<RunRecord> record = ReadRunRecord(session.output_directory()))
    georeference.frame = record->frame;
  if (const RunSummary summary = ReadRunSummary(session); georeference.frame.map_frame) {
    georeference.crs = summary.crs;
    georeference.is_from_gnss = summary.georeference_source == "gnss";
    if (summary.georeference_source == "gcps") georeference.gcps = ReadReportedGcps(session);
  }
  const UpAxis up_axis = georeference.frame.up_axis;
  const auto lock = session.LockLargeAllocation();
  return {{ReadColmapModel(session.output_directory() / kSparseModelName),
           GetUpVector(up_axis == UpAxis::kUnknown ? UpAxis::kZ : up_axis)},
          georeference};
}

}  // namespace

std::shared_ptr<const MarkingRun> MarkingRunCache::GetRun() {
  const std::scoped_lock lock(mutex_);
  auto write_time = std::filesystem::file_time_type::min();
  for (const char* name : {kRunRecordName, kReportJsonName}) {
    std::error_code not_found;
    write_time =
        std::max(write_time, last_write_time(session_.output_directory() / name, not_found));
  }
  if (!run_ || write_time != write_time_) {
    run_.reset();
    run_ = std::make_shared<MarkingRun>(ReadMarkingRun(session_));
    write_time_ = write_time;
  }
  return run_;
}

}  // namespace relievo
