#include <algorithm>
#include <cmath>

#include "pipeline/runtime/file_digests.h"
#include "pipeline/runtime/output_names.h"
#include "relievo/core/text.h"
#include "relievo/io/geojson.h"
#include "relievo/pipeline/measure.h"
#include "tools/viewer/routes.h"
#include "tools/viewer/run_summary.h"
#include "tools/viewer/user_files.h"
#include "tools/viewer/warning_collector.h"

namespace relievo {
namespace {

constexpr const char* kMeasurementsName = "measurements.geojson";
constexpr size_t kMaxMeasurementsBytes = 8 << 20;

HttpResponse ServeMeasurement(const ViewerSession& session, const HttpRequest& request) {
  const bool is_volume = request.GetParameter("kind") == "volume";
  MeasureOptions options;
  if (is_volume) {
    // Any other base would be a path.
    const std::string& base = *(options.base = request.GetParameter("base"));
    if (base != "plane" && base != "lowest" && base != "dtm" && !ParseNumber<double>(base))
      throw Error("base: '{}' is not plane, lowest, dtm or a height", base);
  }
  for (const char* name : {kDsmName, kDtmName, kCloudName}) {
    if (exists(session.output_directory() / name)) session.ResolveOutputPath(name);
  }
  const auto lock = session.LockLargeAllocation();
  WarningCollector progress;
  const std::string results = Measure(
      session.output_directory(), is_volume ? MeasurementKind::kVolume : MeasurementKind::kProfile,
      {std::string(request.body), "the measurement"}, options, progress);
  return CreateJsonResponse(
      {{"results", OrderedJson::parse(results)}, {"warnings", progress.warnings}});
}

void CollectGeoJsonPositions(OrderedJson& coordinates, std::vector<OrderedJson*>& positions) {
  if (!coordinates.is_array() || coordinates.empty()) return;
  if (coordinates[0].is_number()) return positions.push_back(&coordinates);
  for (OrderedJson& element : coordinates) CollectGeoJsonPositions(element, positions);
}

// Returns `text` as a feature collection in the CRS of the results. A reprojection drops the
// heights, whose datum is unknown; the page then reads them from the DSM.
OrderedJson ConvertFeaturesToOutputCrs(const ViewerSession& session, std::string_view text,
                                       const std::string& source_name) {
  const std::string source_code = ParseGeoJsonShapes(text, source_name).crs;
  OrderedJson document = HttpRequest{.body = text}.ParseJsonBody();
  const bool has_crs = document.contains("crs");
  // The page saved it for a model without a CRS, and relates that to the current one itself.
  if (document.contains(OrderedJson::json_pointer("/relievo/cameras"))) return document;
  if (!document.contains("features")) {
    const OrderedJson feature =
        document.contains("geometry") ? document : OrderedJson{{"geometry", document}};
    document = {{"features", OrderedJson::array({feature})}};
  }
  const std::optional<Crs> output_crs = ReadRunSummary(session).crs;
  if (!output_crs) {
    if (document.contains("relievo"))
      throw Error("cannot show {}: the current results have no CRS", source_name);
    return document;
  }

  std::vector<OrderedJson*> positions;
  for (OrderedJson& feature : document["features"])
    CollectGeoJsonPositions(feature["geometry"]["coordinates"], positions);
  std::vector<Eigen::Vector3d> points(positions.size());
  std::ranges::transform(positions, points.begin(), [](const OrderedJson* position) {
    return Eigen::Vector3d(position->at(0).get<double>(), position->at(1).get<double>(), 0);
  });
  const auto is_geographic = [](const Eigen::Vector3d& point) {
    return std::abs(point.x()) <= 180 && std::abs(point.y()) <= 90;
  };
  if (!has_crs && (output_crs->is_local || !std::ranges::all_of(points, is_geographic)))
    return document;
  std::vector<Eigen::Vector3d> output_points = points;
  ReprojectPoints(ParseCrsCandidates(source_code).front(), *output_crs, output_points);
  for (size_t i = 0; i < points.size(); ++i) {
    const Eigen::Vector3d& point = output_points[i];
    if (!point.allFinite())
      throw Error("cannot transform the coordinates of {} to {}", source_name, output_crs->name);
    if ((point - points[i]).head<2>().norm() > 1e-8) *positions[i] = {point.x(), point.y()};
  }
  return document;
}

// The revision identifies the content of the latest file.
HttpResponse LoadMeasurements(const ViewerSession& session) {
  const std::optional<std::string> name =
      FindLatestUserFile(session.output_directory(), kMeasurementsName);
  if (!name) return CreateJsonResponse({{"collection", nullptr}, {"revision", ""}});
  const Path path = session.ResolveOutputPath(*name);
  return CreateJsonResponse(
      {{"collection",
        ConvertFeaturesToOutputCrs(session, ReadFile(path, kMaxMeasurementsBytes), *name)},
       {"revision", HashFileContent(path).digest()}});
}

// Keeps the latest file unless the page has loaded that revision: another tab may have saved it.
HttpResponse SaveMeasurements(const ViewerSession& session, const HttpRequest& request) {
  const Path& directory = session.output_directory();
  const OrderedJson collection = request.ParseJsonBody();
  if (!collection.at("features").is_array()) throw Error("the body is not a feature collection");
  const std::string& revision = request.GetParameter("revision");
  const std::optional<std::string> latest_name = FindLatestUserFile(directory, kMeasurementsName);
  if (latest_name && HashFileContent(directory / *latest_name).digest() != revision)
    ReleaseUserFiles(directory, kMeasurementsName);
  const std::string name =
      SaveUserFile(directory, kMeasurementsName, SerializeJson(collection, 1) + "\n");
  return CreateJsonResponse(
      {{"name", name}, {"revision", HashFileContent(directory / name).digest()}});
}

}  // namespace

void AddMeasurementRoutes(Router& router, const ViewerSession& session) {
  router.AddPost("api/measure", [&session](const HttpRequest& request) {
    return ServeMeasurement(session, request);
  });
  router.AddGet("api/measurements",
                [&session](const HttpRequest&) { return LoadMeasurements(session); });
  router.AddPost("api/measurements", [&session](const HttpRequest& request) {
    return SaveMeasurements(session, request);
  });
  router.AddPost("api/measurements/import", [&session](const HttpRequest& request) {
    return CreateJsonResponse(
        ConvertFeaturesToOutputCrs(session, request.body, request.GetParameter("name")));
  });
}

}  // namespace relievo
