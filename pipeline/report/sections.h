#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipeline/report/json.h"
#include "pipeline/stages/run_context.h"

// The sections of report.json, and the previews that only report.html embeds.
namespace relievo {

// Adds the times of processing and, if the images have them, of capture to `report`.
void AddDateEntries(const RunContext& context, OrderedJson& report);

OrderedJson CreateCamerasSection(const RunContext& context);

// Returns null if the poses were given.
OrderedJson CreatePosesSection(const RunContext& context);

// Returns the meters per unit of `context.model`, or nullopt if its scale is arbitrary.
std::optional<double> GetMetersPerModelUnit(const RunContext& context);

// Returns the GSD of the maps or, without maps, at the tie points, or infinity without either.
double ComputeReportGsdM(const RunContext& context);

// Returns null if the model has neither a CRS nor a scale.
OrderedJson CreateGeoreferenceSection(const RunContext& context);

// Returns null if the up axis is unknown.
OrderedJson CreateGravitySection(const RunContext& context);

// If the run has overlapping depth maps, adds their agreement to `report` and to its images.
void AddDepthAgreementSection(const RunContext& context, OrderedJson& report);

// Returns the checks of the other sections of `report` that fail; see findings.h.
std::vector<Finding> EvaluateReport(const OrderedJson& report, const RunContext& context);

// `findings` must be above `kGood`. They are listed worst first.
OrderedJson CreateVerdictSection(std::vector<Finding> findings);

// Returns the cameras and a reduced copy of the textured model or, without one, of the dense or
// sparse points.
OrderedJson CreateScenePreview(const RunContext& context);

struct DepthSummary {
  std::vector<double> coverage_fractions;  // Per view, the fraction of pixels with a valid depth.
  std::vector<OrderedJson> previews;       // Thumbnails of evenly spaced views.
};

// A preview has the view's depth map and, if `options` requests it, its image.
DepthSummary SummarizeDepthMaps(const CachedViews& views, const ReportOptions& options,
                                size_t memory_budget_bytes);

// Returns crops of the images around the observations of each marker, if the options request them.
OrderedJson CreateMarkerCrops(const RunContext& context);

// Reads the rasters in the output directory. Returns null if the run made no maps.
OrderedJson CreateMapPreviews(const RunContext& context);

// Reads the orthophoto on the `--plane`. Returns null if the run made none.
OrderedJson CreateOrthophotoPreview(const RunContext& context);

std::string EncodeJpegDataUrl(const ColorImage& image);

}  // namespace relievo
