#include "pipeline/measure/base_selection.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <vector>

#include "pipeline/runtime/output_names.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"
#include "relievo/geo/map_frame.h"

namespace relievo {
namespace {

// Approximates the reprojection within `bounds`, since PROJ is too slow to transform each cell.
std::function<Eigen::Vector2d(const Eigen::Vector2d&)> FitBaseTransform(
    const SurfaceSource& source, const SurfaceSource& base, const Eigen::AlignedBox2d& bounds) {
  if (!source.crs() && !base.crs()) return std::identity();
  const Eigen::Vector2d center = bounds.center(), radius = bounds.sizes() / 2;
  std::vector<Eigen::Vector3d> nodes, points;
  for (int i = 0; i < 27; ++i) {
    const Eigen::Vector3i node(i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1);
    nodes.emplace_back(node.cast<double>());
    const Eigen::Vector2d position = center + radius.cwiseProduct(nodes.back().head<2>());
    points.emplace_back(position.x(), position.y(), 0);
  }
  const bool has_both = source.crs() && base.crs();
  if (has_both) ReprojectPoints(*source.crs(), *base.crs(), points);
  if (!has_both || std::ranges::any_of(points, [](const auto& point) { return point.hasNaN(); })) {
    const auto describe = [](const SurfaceSource& surface) {
      return surface.crs() ? surface.crs()->name : "no CRS";
    };
    throw Error("--base: {} ({}) has no known relation to {} ({})", base.path().string(),
                describe(base), source.path().string(), describe(source));
  }
  return [center, radius, transform = QuadraticTransform::FitToPoints(nodes, points)](
             const Eigen::Vector2d& position) -> Eigen::Vector2d {
    const Eigen::Vector2d node = (position - center).cwiseQuotient(radius);
    return transform({node.x(), node.y(), 0}).head<2>();
  };
}

// Returns the CRS of the heights, if it is known exactly.
std::optional<Crs> FindHeightCrs(const SurfaceSource& source) {
  if (!source.crs() || source.crs()->is_local) return std::nullopt;
  if (source.crs()->height_datum != HeightDatum::kUnknown) return source.crs();
  if (source.GetHeightDatumName() == "ellipsoid") return AddVerticalCrs(*source.crs(), "");
  return std::nullopt;
}

// Returns the height in the datum of `source` at which that of `base` is 0, at `base_position`.
double ComputeDatumOffsetM(const SurfaceSource& source, const SurfaceSource& base,
                           const Eigen::Vector2d& base_position) {
  const std::optional<Crs> source_crs = FindHeightCrs(source), base_crs = FindHeightCrs(base);
  Eigen::Vector3d point(base_position.x(), base_position.y(), 0);
  if (source_crs && base_crs && ReprojectPointsWithHeights(*base_crs, *source_crs, {&point, 1}))
    return point.z() * source_crs->meters_per_height_unit;
  const std::string source_datum = source.GetHeightDatumName(),
                    base_datum = base.GetHeightDatumName();
  if (source_datum.empty() || base_datum.empty() || source_datum == base_datum) return 0;
  throw Error(
      "--base: the heights of {} are above the {} and those of {} above the {}, and PROJ cannot "
      "convert them; produce both with the same --crs",
      base.path().string(), base_datum, source.path().string(), source_datum);
}

HeightField ReadSecondSurvey(const SurfaceSource& source, const SurfaceSource& base,
                             const MapGrid& grid, const Eigen::AlignedBox2d& bounds) {
  const auto base_from_source = FitBaseTransform(source, base, bounds);
  Eigen::AlignedBox2d base_bounds;
  for (int i = 0; i < 4; ++i)
    base_bounds.extend(
        base_from_source(bounds.corner(static_cast<Eigen::AlignedBox2d::CornerType>(i))));
  if (const Eigen::AlignedBox2d extent = base.GetRasterBounds();
      !extent.isEmpty() && !extent.intersects(base_bounds))
    throw Error("--base: {} does not overlap the geometry", base.path().string());
  const Eigen::Vector2d center = base_from_source(bounds.center());
  const double cell_size =
      (base_from_source(bounds.center() + grid.cell_size) - center).norm() / std::sqrt(2.0);
  return ResampleHeightField(base.ReadHeights(base_bounds, cell_size), grid, base_from_source,
                             ComputeDatumOffsetM(source, base, center));
}

}  // namespace

BaseSurface SelectBaseSurface(const std::string& text, const Path& output_directory,
                              const SurfaceSource& source, const MapGrid& grid,
                              const Eigen::AlignedBox2d& bounds) {
  if (text == "plane") return {BaseKind::kPlane};
  if (text == "lowest") return {BaseKind::kLowest};
  if (text == "dtm") {
    const Path path = output_directory / kDtmName;
    if (!exists(path) || source.GetRasterBounds().isEmpty())
      throw Error("--base dtm: the run in {} has no maps", output_directory.string());
    return {.kind = BaseKind::kTerrain, .field = SurfaceSource(path).ReadHeights(bounds)};
  }
  const bool is_existing_path = exists(Path(text));
  if (const std::optional<double> height = ParseNumber<double>(text)) {
    if (is_existing_path)
      throw Error("--base {0} is ambiguous; write ./{0} for the path, or +{0} for a height", text);
    return {BaseKind::kHeight, *height * source.meters_per_height_unit()};
  }
  if (!is_existing_path) {
    throw Error("--base: '{}' is not plane, lowest, dtm, a height, or an existing run or DSM",
                text);
  }
  return {.kind = BaseKind::kSurvey,
          .field = ReadSecondSurvey(source, SurfaceSource(text), grid, bounds)};
}

}  // namespace relievo
