#include "pipeline/stages/roi.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "relievo/core/error.h"
#include "relievo/fusion/subject.h"
#include "relievo/geo/raster_plane.h"

namespace relievo {
namespace {

Eigen::Vector3d ConvertWorldPointToOutput(const OutputFrame& frame, const Eigen::Vector3d& point) {
  if (!frame.map_frame) return point;
  return frame.map_frame->MapToCrs(frame.map_frame->map_from_model(point - frame.origin));
}

// A box that is rotated about the vertical through its center. For a georeferenced model it is in
// map space, where the rotation is rigid, and otherwise in the world frame.
struct RotatedRoiBox {
  RotatedRoiBox(const OutputFrame& frame, const Eigen::AlignedBox3d& output_box,
                double rotation_deg)
      : box(frame.map_frame ? Eigen::AlignedBox3d(frame.map_frame->CrsToMap(output_box.min()),
                                                  frame.map_frame->CrsToMap(output_box.max()))
                            : output_box) {
    if (rotation_deg == 0) return;
    const UpAxis up_axis = frame.up_axis == UpAxis::kUnknown ? UpAxis::kZ : frame.up_axis;
    box_from_space.linear() =
        Eigen::AngleAxisd(-rotation_deg * kRadiansPerDegree, GetUpVector(up_axis)).matrix();
    box_from_space.translation() = box.center() - box_from_space.linear() * box.center();
  }

  Eigen::AlignedBox3d box;
  Eigen::Affine3d box_from_space = Eigen::Affine3d::Identity();
};

struct ResolvedRoiBox {
  Eigen::AlignedBox3d output_box;
  bool is_ambiguous = false;  // It contains tie points both with and without the file offset.
};

// The box of `--roi` is in file coordinates or in output coordinates, whichever has tie points.
ResolvedRoiBox ResolveRoiBox(const MeshStageOptions& options, const OutputFrame& frame,
                             const SparseModel& model) {
  const std::array<double, 6>& corners = *options.roi.box;
  const Eigen::AlignedBox3d box{Eigen::Vector3d(corners.data()), Eigen::Vector3d(&corners[3])};
  if (frame.file_offset.isZero(0)) return {box};
  const Eigen::AlignedBox3d translated_box = box.translated(frame.file_offset);
  const auto contains_tie_point = [&](const Eigen::AlignedBox3d& output_box) {
    const RotatedRoiBox rotated(frame, output_box, options.roi_rotation_deg.value_or(0));
    return std::ranges::any_of(model.points, [&](const auto& entry) {
      Eigen::Vector3d point = entry.second.position;
      if (frame.map_frame) point = frame.map_frame->map_from_model(point - frame.origin);
      return rotated.box.contains(rotated.box_from_space * point);
    });
  };
  if (contains_tie_point(translated_box)) return {translated_box, contains_tie_point(box)};
  if (contains_tie_point(box)) return {box};
  // A small box, or a model without tie points: select the box that is nearer to the scene.
  const Eigen::Vector3d scene_point = ConvertWorldPointToOutput(frame, frame.origin);
  return {box.exteriorDistance(scene_point) < translated_box.exteriorDistance(scene_point)
              ? box
              : translated_box};
}

// A map projection is linearized at the point of `output_box` that is nearest to the scene.
ConvexRegion ConvertOutputBoxToRegion(const OutputFrame& frame,
                                      const Eigen::AlignedBox3d& output_box,
                                      double rotation_deg = 0) {
  const auto [box, box_from_space] = RotatedRoiBox(frame, output_box, rotation_deg);
  if (!frame.map_frame) return ConvexRegion::FromBox(box, box_from_space);
  const MapFrame& map_frame = *frame.map_frame;
  const Eigen::Vector3d nearest_point = map_frame.model_from_map(
      box_from_space.inverse(Eigen::Isometry) *
      box_from_space.translation().cwiseMax(box.min()).cwiseMin(box.max()).eval());
  return ConvexRegion::FromBox(box, box_from_space *
                                        map_frame.map_from_model.LinearizeAt(nearest_point) *
                                        Eigen::Translation3d(-frame.origin));
}

Eigen::AlignedBox3d ConvertWorldBoxToOutput(const OutputFrame& frame,
                                            const Eigen::AlignedBox3d& world_box) {
  if (!frame.map_frame) return world_box;
  Eigen::AlignedBox3d output_box;
  for (int i = 0; i < 8; ++i) {
    const Eigen::Vector3d corner = world_box.corner(Eigen::AlignedBox3d::CornerType(i));
    output_box.extend(ConvertWorldPointToOutput(frame, corner));
  }
  return output_box;
}

// Formats the value of `--roi`, rounded to about a thousandth of the size of `box`.
std::string FormatRoiBox(const Eigen::AlignedBox3d& box) {
  std::string text;
  for (int i = 0; i < 6; ++i) {
    const int decimal_count = std::clamp(3.9 - std::log10(box.sizes()[i % 3]), 2.0, 15.0);
    text += std::format("{}{:.{}f}", i == 0 ? "" : ",", (i < 3 ? box.min() : box.max())[i % 3],
                        decimal_count);
  }
  return text;
}

}  // namespace

RoiSelection SelectRoi(const MeshStageOptions& options, const Georeference& georeference,
                       const SparseModel& model, const UndistortedViews& filtered_depth,
                       size_t memory_budget_bytes, Progress& progress) {
  const OutputFrame& frame = georeference.frame;
  const bool is_survey = georeference.crs && IsNadirOrOblique(filtered_depth.GetPrincipalViews());
  const std::optional<Subject> subject =
      options.roi.is_automatic && !options.roi.box && (!is_survey || options.is_watertight)
          ? FindSubject(filtered_depth, memory_budget_bytes)
          : std::nullopt;
  RoiSelection roi{.is_explicit = options.roi.box.has_value()};
  if (roi.is_explicit) {
    const auto [output_box, is_ambiguous] = ResolveRoiBox(options, frame, model);
    if (is_ambiguous) {
      progress.LogInfo(
          "the box of --roi contains tie points both with and without the offset of cloud.ply; "
          "using the coordinates of cloud.ply, which exclude the offset");
    }
    roi.output_box = output_box;
    roi.rotation_deg = options.roi_rotation_deg.value_or(0);
    roi.region = ConvertOutputBoxToRegion(frame, output_box, roi.rotation_deg);
    progress.LogInfo(std::format(
        "region of interest: the box {}{}", FormatRoiBox(output_box),
        roi.rotation_deg == 0 ? "" : std::format(", rotated by {} degrees", roi.rotation_deg)));
  } else if (subject) {
    roi.output_box = ConvertWorldBoxToOutput(frame, subject->bounds);
    roi.region = ConvertOutputBoxToRegion(frame, *roi.output_box);
    const bool should_remove_support = options.is_watertight && subject->support_plane;
    if (should_remove_support) roi.region.planes.push_back(*subject->support_plane);
    progress.LogInfo(std::format(
        "region of interest: the subject in {}{}; --roi none meshes the whole scene",
        FormatRoiBox(*roi.output_box), should_remove_support ? ", without its support plane" : ""));
  } else {
    progress.LogInfo("region of interest: the whole scene");
  }
  return roi;
}

void SelectRoi(RunContext& context) {
  if (context.roi) return;
  context.roi = std::make_shared<const RoiSelection>(
      SelectRoi(context.options.mesh, context.georeference, context.model, *context.filtered_depth,
                context.runner.memory_budget_bytes(), context.log));
}

ConvexRegion GetCloudRegion(const RunContext& context) {
  const MeshStageOptions& options = context.options.mesh;
  if (!options.roi.box) return {};
  const OutputFrame& frame = context.georeference.frame;
  return ConvertOutputBoxToRegion(frame, ResolveRoiBox(options, frame, context.model).output_box,
                                  options.roi_rotation_deg.value_or(0));
}

std::vector<PolygonRing> ClipBoundaryToRoi(const RunContext& context,
                                           std::vector<PolygonRing> boundary) {
  const MeshStageOptions& options = context.options.mesh;
  if (!options.roi.box) return boundary;
  const OutputFrame& frame = context.georeference.frame;
  const auto [box, box_from_map] =
      RotatedRoiBox(frame, ResolveRoiBox(options, frame, context.model).output_box,
                    options.roi_rotation_deg.value_or(0));
  if (boundary.empty()) {
    PolygonRing& outline = boundary.emplace_back();
    for (const int corner_index : {0, 1, 3, 2}) {
      const Eigen::Vector3d corner = box.corner(Eigen::AlignedBox3d::CornerType(corner_index));
      outline.emplace_back((box_from_map.inverse(Eigen::Isometry) * corner).head<2>());
    }
    return boundary;
  }
  const ConvexRegion region = ConvexRegion::FromBox(box, box_from_map);
  for (PolygonRing& ring : boundary) {
    std::vector<Eigen::Vector3d> polygon;
    for (const Eigen::Vector2d& vertex : std::exchange(ring, {}))
      polygon.emplace_back(vertex.x(), vertex.y(), box.center().z());
    for (const Eigen::Vector3d& vertex : region.ClipPolygon(std::move(polygon)))
      ring.emplace_back(vertex.head<2>());
  }
  std::erase_if(boundary, [](const PolygonRing& ring) { return ring.empty(); });
  if (boundary.empty()) throw Error("the box of --roi is outside the polygons of --boundary");
  return boundary;
}

std::vector<PolygonRing> ComputeOrthophotoBoundary(const RunContext& context,
                                                   const MapFrame& plane_frame) {
  if (!context.options.mesh.roi.box) return {};
  const ConvexRegion region = GetCloudRegion(context);
  Eigen::AlignedBox2d bounds;
  for (int view_index = 0; view_index < std::ssize(context.cloud.chunk_paths); ++view_index) {
    for (const CloudPoint& point : ReadCroppedChunk(context, region, view_index)) {
      bounds.extend(
          plane_frame.map_from_model(Eigen::Vector3f(point.position.data()).cast<double>())
              .head<2>());
    }
  }
  return {{bounds.min(), bounds.corner(Eigen::AlignedBox2d::BottomRight), bounds.max(),
           bounds.corner(Eigen::AlignedBox2d::TopLeft)}};
}

std::vector<CloudPoint> ReadCroppedChunk(const RunContext& context, const ConvexRegion& region,
                                         int view_index) {
  std::vector<CloudPoint> points = context.cloud.ReadChunk(view_index);
  if (region.planes.empty()) return points;
  const Eigen::Vector3d& origin = context.georeference.frame.origin;
  std::erase_if(points, [&](const CloudPoint& point) {
    return !region.Contains(origin + Eigen::Vector3f(point.position.data()).cast<double>());
  });
  return points;
}

CacheKey AddRegionToKey(CacheKey key, const ConvexRegion& region) {
  for (const ConvexRegion::Plane& plane : region.planes) key.AddValues({plane.coeffs().data(), 4});
  return key;
}

}  // namespace relievo
