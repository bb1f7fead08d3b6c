#include "pipeline/input/control_crs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <utility>
#include <vector>

#include "relievo/core/error.h"
#include "relievo/core/point_statistics.h"
#include "relievo/geo/area_of_use.h"
#include "relievo/geo/crs_disambiguation.h"
#include "relievo/geo/crs_names.h"

namespace relievo {
namespace {

// The WGS 84 positions of a point as it is written, and with X and Y swapped.
using AxisOrderReadings = std::array<Eigen::Vector3d, 2>;

AxisOrderReadings ReadInBothAxisOrders(const Crs& crs, const Eigen::Vector3d& point) {
  return {ToWgs84(crs, {point.x(), point.y(), 0}), ToWgs84(crs, {point.y(), point.x(), 0})};
}

bool IsNearImages(const Crs& crs, const Eigen::Vector3d& point,
                  const std::optional<Eigen::Vector3d>& gnss_center_wgs84) {
  return gnss_center_wgs84 &&
         std::ranges::any_of(ReadInBothAxisOrders(crs, point), [&](const Eigen::Vector3d& reading) {
           return IsInSameArea(reading, *gnss_center_wgs84);
         });
}

std::vector<Crs> ParseDeclaredCrs(const CrsDeclaration& declaration) {
  try {
    return ParseCrsCandidates(declaration.text);
  } catch (const Error& error) {
    throw Error("{}: {}", declaration.source_location, error.what());
  }
}

[[noreturn]] void ThrowMissingCrs(const CoordinateDeclaration& declaration,
                                  const Eigen::Vector3d& center,
                                  const std::optional<Eigen::Vector3d>& gnss_center_wgs84) {
  std::string remedy =
      "give it with --crs, or start the file with a line such as EPSG:32633, or LOCAL for a site "
      "grid";
  if (gnss_center_wgs84) {
    // The datum is unknown, and ETRS89 or NAD83 would match as well.
    const Crs utm_crs = GetUtmCrs(gnss_center_wgs84->x(), gnss_center_wgs84->y());
    if (IsNearImages(utm_crs, center, gnss_center_wgs84))
      remedy +=
          std::format(". The coordinates match the images in {} ({})", utm_crs.code, utm_crs.name);
  }
  if (const std::optional<CrsDeclaration>& name = declaration.crs_name) {
    throw Error("{}: '{}' is not a coordinate system; {}", name->source_location,
                name->text.substr(0, 80), remedy);
  }
  throw Error("{} does not declare a coordinate system; {}", declaration.source_name, remedy);
}

// --crs is the output CRS, so the file's coordinates are in it only if no evidence is against that.
CrsDeclaration SelectCrsDeclaration(const CoordinateDeclaration& declaration,
                                    const std::optional<std::string>& fallback_crs_text,
                                    const Eigen::Vector3d& center,
                                    const std::optional<Eigen::Vector3d>& gnss_center_wgs84) {
  constexpr double kMaxDatumShiftM = 1000, kMaxRoundingErrorM = 0.05;
  if (declaration.crs) return *declaration.crs;
  if (const std::optional<CrsDeclaration>& name = declaration.crs_name) {
    if (const std::optional<std::string> code = FindCrsCodeByName(name->text))
      return {*code, name->source_location};
  }
  CrsDeclaration fallback{fallback_crs_text.value_or(""),
                          declaration.source_name + ", in the CRS of --crs"};
  std::optional<Crs> fallback_crs;
  if (fallback_crs_text) fallback_crs = ParseDeclaredCrs({*fallback_crs_text, "--crs"})[0];
  if (fallback_crs && fallback_crs->is_local) return fallback;
  if (const std::optional<Eigen::Vector4d>& point = declaration.reference_point) {
    const auto compute_error_m = [&](const Crs& crs) {
      return ComputeGreatCircleDistanceM(ToWgs84(crs, {point->x(), point->y(), 0}),
                                         {point->z(), point->w(), 0});
    };
    if (fallback_crs && compute_error_m(*fallback_crs) < kMaxDatumShiftM) return fallback;
    const Crs utm_crs = GetUtmCrs(point->z(), point->w());
    if (compute_error_m(utm_crs) < kMaxRoundingErrorM)
      return {utm_crs.code, declaration.source_name};
  }
  if (!(fallback_crs && fallback_crs->is_geographic) &&
      center.head<2>().cwiseAbs().maxCoeff() <= 180 &&
      IsNearImages(GetWgs84Crs(), center, gnss_center_wgs84))
    return {"EPSG:4326", declaration.source_name};
  if (!fallback_crs) ThrowMissingCrs(declaration, center, gnss_center_wgs84);
  return fallback;
}

// Returns whether the first coordinate of `center` is the northing or latitude, or nullopt if both
// orders are plausible. If neither is, `ResolveCrs` finds the cause.
std::optional<bool> IsNorthingFirst(std::span<const Crs> candidates, const Eigen::Vector3d& center,
                                    const std::optional<Eigen::Vector3d>& gnss_center_wgs84) {
  // The control's median and the cameras' may differ by a part of the site.
  constexpr double kMinDistanceRatio = 4, kMinDistanceM = 1000;
  constexpr double kMaxAreaDistanceM = 50'000;
  if (candidates[0].is_local) return std::nullopt;
  std::array<double, 2> image_distances_m = {INFINITY, INFINITY};
  std::array<bool, 2> is_in_area = {};
  for (const Crs& crs : candidates) {
    const AxisOrderReadings readings = ReadInBothAxisOrders(crs, center);
    const std::optional<AreaOfUse> area = FindAreaOfUse(crs);
    for (size_t i = 0; i < readings.size(); ++i) {
      if (readings[i].hasNaN()) continue;
      if (!area || area->ComputeDistanceM(readings[i]) <= kMaxAreaDistanceM) is_in_area[i] = true;
      if (!gnss_center_wgs84 || !IsInSameArea(readings[i], *gnss_center_wgs84)) continue;
      image_distances_m[i] = ComputeGreatCircleDistanceM(readings[i], *gnss_center_wgs84);
    }
  }
  const auto [min_distance_m, max_distance_m] = std::ranges::minmax(image_distances_m);
  if (max_distance_m > std::max(kMinDistanceRatio * min_distance_m, kMinDistanceM))
    return image_distances_m[1] < image_distances_m[0];
  if (is_in_area[0] && is_in_area[1]) return std::nullopt;
  return is_in_area[1];
}

void ConvertDeclaredUnits(const CoordinateDeclaration& declaration, const Crs& crs,
                          std::span<Eigen::Vector3d> points) {
  // A header's "ft" stands for the international and the US survey foot.
  const auto differs = [](double stated_unit_m, double unit_m) {
    return stated_unit_m > 0 && std::abs(stated_unit_m / unit_m - 1) > 1e-4;
  };
  if (!crs.is_geographic && differs(declaration.meters_per_unit, crs.meters_per_unit)) {
    throw Error("{}: the header gives X in a unit of {:g} m, but the unit of {} is the {}",
                declaration.source_name, declaration.meters_per_unit, crs.name, crs.unit);
  }
  if (!differs(declaration.meters_per_height_unit, crs.meters_per_height_unit)) return;
  for (Eigen::Vector3d& point : points)
    point.z() *= declaration.meters_per_height_unit / crs.meters_per_height_unit;
}

}  // namespace

Crs ResolveDeclaredCrs(const CoordinateDeclaration& declaration,
                       const std::optional<std::string>& fallback_crs_text,
                       const std::optional<Eigen::Vector3d>& gnss_center_wgs84,
                       std::span<Eigen::Vector3d> points, Progress& progress) {
  const Eigen::Vector3d center = ComputeMedianPoint(points);
  const CrsDeclaration selected =
      SelectCrsDeclaration(declaration, fallback_crs_text, center, gnss_center_wgs84);
  if (!declaration.is_axis_order_known) {
    const std::optional<bool> is_northing_first =
        IsNorthingFirst(ParseDeclaredCrs(selected), center, gnss_center_wgs84);
    if (!is_northing_first) {
      throw Error(
          "{}: the axis order is ambiguous; add a header row, such as "
          "Label,Easting,Northing,Height "
          "or Label,Latitude,Longitude,Height",
          declaration.source_name);
    }
    if (*is_northing_first) {
      for (Eigen::Vector3d& point : points) std::swap(point.x(), point.y());
    }
  }
  Crs crs =
      ResolveCrs(selected.text, selected.source_location, gnss_center_wgs84, points, progress);
  ConvertDeclaredUnits(declaration, crs, points);
  if (!declaration.crs)
    progress.LogInfo(std::format("{}: reading it in {}", declaration.source_name, crs.name));
  return crs;
}

Crs ResolveControlCrs(ControlList& list, const std::optional<std::string>& fallback_crs_text,
                      const std::optional<Eigen::Vector3d>& gnss_center_wgs84, Progress& progress) {
  std::vector<Eigen::Vector3d> positions(list.markers.size());
  std::ranges::transform(list.markers, positions.begin(), &Marker::position);
  Crs crs = ResolveDeclaredCrs(list.declaration, fallback_crs_text, gnss_center_wgs84, positions,
                               progress);
  for (size_t i = 0; i < positions.size(); ++i) list.markers[i].position = positions[i];
  if (!std::exchange(list.are_stddevs_in_meters, true) && !crs.is_geographic) {
    for (Eigen::Vector2d& stddevs : list.stddevs)
      stddevs =
          stddevs.cwiseProduct(Eigen::Vector2d(crs.meters_per_unit, crs.meters_per_height_unit));
  }
  return crs;
}

}  // namespace relievo
