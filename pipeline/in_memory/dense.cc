#include "pipeline/in_memory/dense.h"

#include <ranges>

#include "pipeline/input/known_cameras.h"
#include "pipeline/networks/depth_estimators.h"
#include "pipeline/stages/surfaces.h"
#include "pipeline/stages/view_depth.h"
#include "pipeline/stages/view_planning.h"
#include "relievo/core/error.h"
#include "relievo/core/mirrored_cameras.h"
#include "relievo/core/statistics.h"
#include "relievo/device/plane_sweep_estimator.h"
#include "relievo/fusion/decimation.h"
#include "relievo/fusion/point_fusion.h"
#include "relievo/fusion/reconciliation.h"
#include "relievo/mvs/local_planes.h"

namespace relievo {
namespace {

// Refers to its arguments.
class InMemoryViews final : public UndistortedViews {
 public:
  explicit InMemoryViews(const ViewSet& view_set, DepthMapList depth_maps = {})
      : UndistortedViews(view_set.views), pixels_(view_set.pixels), depth_maps_(depth_maps) {}

  ColorImage ReadColorImage(int view_index) const override { return pixels_[view_index].colors; }
  Image<uint8_t> ReadMask(int view_index) const override { return pixels_[view_index].mask; }
  DepthMap ReadDepthMap(int view_index) const override { return *depth_maps_[view_index]; }
  Image<float> ReadDepthChannel(int view_index) const override {
    return depth_maps_[view_index]->depth;
  }

  auto RunFusionTasks(std::string_view label, const StageCall& call, const auto& run_task) const {
    return call.RunTasks(label, size(), kFusionBytesPerPixel * max_pixel_count(), run_task);
  }

 private:
  std::span<const ViewPixels> pixels_;
  DepthMapList depth_maps_;
};

// Removes the unregistered `images`, and adapts `model` and the others to each other.
void PrepareRegisteredImages(Progress& progress, SparseModel& model,
                             std::vector<InputImage>& images) {
  const auto image_id_by_name = model.GetImageIdsByName();
  std::erase_if(images,
                [&](const InputImage& image) { return !image_id_by_name.contains(image.name); });
  if (images.size() < 2) {
    throw Error("the model has {} of the images, but at least two are required; its first is {}",
                images.size(), model.images.begin()->second.name);
  }
  ResizeCamerasToImages(model, images, progress);
  const std::set<std::string> mirrored_names = DecodeMirroredCameras(model);
  for (InputImage& image : images) image.is_mirrored = mirrored_names.contains(image.name);
}

Image<PackedNormal> FitDepthNormals(const Image<float>& depth, const PinholeCamera& camera) {
  // Accepts the neighbors on a surface that is slanted by up to about 70 degrees.
  constexpr double kToleranceFootprints = 3;
  const Image<float> inverse_depth =
      TransformImage(depth, [](float value) { return value > 0 ? 1 / value : 0; });
  std::vector<float> valid_values(std::from_range, inverse_depth);
  std::erase(valid_values, 0);
  if (valid_values.empty()) return {depth.width(), depth.height(), {}};
  const auto tolerance =
      static_cast<float>(kToleranceFootprints * ComputeMedian(valid_values) / camera.fx);
  return ComputeNormals(
      FitLocalPlanes(inverse_depth,
                     TransformImage(depth, [](float value) { return value > 0 ? 1.F : 1e-6F; }),
                     PaddedImage<float>::CreateFilled(depth.width(), depth.height(), 1, 0),
                     tolerance, /*spacing_px=*/1),
      camera);
}

std::vector<const DepthMap*> ListAddresses(const std::vector<DepthMap>& depth_maps) {
  return {std::from_range, depth_maps | std::views::transform([](auto& map) { return &map; })};
}

}  // namespace

ViewSet CreateViewSet(std::vector<InputImage> images, GeoreferencedModel cameras,
                      StereoBackend& backend, const StageCall& call) {
  ViewSet view_set{std::move(cameras)};
  SparseModel& model = view_set.cameras.model;
  PrepareRegisteredImages(call.progress, model, images);
  const std::vector<ImageViewPlan> plans =
      PlanImageViews(model, images, call.options.depth.quality, call.GetTaskBudget());
  size_t bytes_per_task = 0;
  for (const ImageViewPlan& plan : plans) {
    view_set.views.append_range(plan.views);
    bytes_per_task =
        std::max(bytes_per_task, EstimateDecodingBytes(plan.image(), plan.decoded_size));
  }
  const auto undistort = [&](int i) {
    std::vector<ViewPixels> pixels;
    WarpImageViews(plans[i], DecodeImage(plans[i].image(), plans[i].decoded_size),
                   [&](ColorImage colors, Image<uint8_t> mask) {
                     pixels.emplace_back(std::move(colors), std::move(mask));
                   });
    return pixels;
  };
  for (auto& pixels : call.RunTasks("undistort", plans.size(), bytes_per_task, undistort))
    view_set.pixels.append_range(pixels | std::views::as_rvalue);

  const InMemoryViews views(view_set);
  const std::unique_ptr<DepthEstimator> estimator = CreatePlaneSweepEstimator(
      [&]() -> StereoBackend& { return backend; }, MakeProbeDepthOptions());
  view_set.selections = SelectViews(model, views, [&](std::span<const DepthProbe> probes) {
    std::vector<DepthMap> depth_maps = call.RunTasks(
        "probe", probes.size(), estimator->EstimateMemoryBytes(views.max_pixel_count()),
        [&](int i) {
          const auto& [view_index, selection, pyramid_level] = probes[i];
          return EstimateViewDepth(*estimator, views, view_index, selection, pyramid_level);
        });
    return [depth_maps = std::move(depth_maps)](size_t i) { return depth_maps[i]; };
  });
  ReportImagesWithoutDepth(views, view_set.selections, call.progress);
  return view_set;
}

std::vector<DepthMap> EstimateRawDepthMaps(const ViewSet& view_set,
                                           std::span<const int> view_indices,
                                           StereoBackend& backend, const StageCall& call) {
  const InMemoryViews views(view_set);
  const std::unique_ptr<DepthEstimator> estimator =
      CreateDepthEstimator([&]() -> StereoBackend& { return backend; }, call.options.depth);
  const size_t bytes_per_task = estimator->EstimateMemoryBytes(views.max_pixel_count());
  CheckMemoryLimit(call.options.memory_bytes, bytes_per_task, "the depth map of one view");
  return call.RunTasks("depth", view_indices.size(), bytes_per_task, [&](int i) {
    return EstimateViewDepth(*estimator, views, view_indices[i],
                             view_set.selections[view_indices[i]]);
  });
}

std::vector<DepthMap> FilterRawDepthMaps(const ViewSet& view_set, DepthMapList raw_depth,
                                         const StageCall& call) {
  std::vector<const DepthMap*> raw_maps(std::from_range, raw_depth);
  std::vector<DepthMap> completed_maps(raw_maps.size());
  ParallelFor(static_cast<int>(raw_maps.size()), [&](int i) {
    const Image<uint8_t>& mask = view_set.pixels[i].mask;
    if (!raw_maps[i]->normals.empty() && mask.empty()) return;
    DepthMap& depth_map = completed_maps[i] = *raw_maps[i];
    if (depth_map.normals.empty())
      depth_map.normals = FitDepthNormals(depth_map.depth, view_set.views[i].view.camera);
    ClearMaskedPixels(mask, depth_map);
    raw_maps[i] = &depth_map;
  });
  const InMemoryViews raw(view_set, raw_maps);
  const std::vector<DepthMap> filtered_maps = raw.RunFusionTasks(
      "filter", call, [&](int i) { return FilterViewDepth(raw, i, view_set.selections[i]); });
  const std::vector<const DepthMap*> filtered_addresses = ListAddresses(filtered_maps);
  const InMemoryViews filtered(view_set, filtered_addresses);
  const auto overlapping_views = ListOverlappingViews(filtered, view_set.selections);
  return filtered.RunFusionTasks("reconcile", call, [&](int i) {
    return ReconcileDepthMap(filtered, i, overlapping_views[i], *raw_maps[i]);
  });
}

std::vector<CloudPoint> FuseCloud(const ViewSet& view_set, DepthMapList filtered_depth,
                                  const StageCall& call) {
  const InMemoryViews views(view_set, filtered_depth);
  const OutputFrame& frame = view_set.cameras.georeference.frame;
  auto chunks = views.RunFusionTasks("cloud", call,
                                     [&](int i) { return FuseViewPoints(views, i, frame.origin); });
  std::vector<CloudPoint> points;
  points.reserve(std::ranges::distance(chunks | std::views::join));
  for (std::vector<CloudPoint>& chunk : chunks) points.append_range(std::exchange(chunk, {}));
  CheckFusedPointCount(points.size(), views);
  frame.TransformToFile(points);
  return points;
}

Mesh FuseMesh(const ViewSet& view_set, DepthMapList filtered_depth, const StageCall& call) {
  const InMemoryViews views(view_set, filtered_depth);
  const auto& [model, georeference] = view_set.cameras;
  const size_t budget_bytes = call.GetTaskBudget();
  const RoiSelection roi =
      SelectRoi(call.options.mesh, georeference, model, views, budget_bytes, call.progress);
  Mesh mesh = BuildNonEmptyMesh(views, georeference.frame.origin,
                                MakeMeshOptions(call.options, roi, budget_bytes), call.progress);
  if (const auto max_face_count = call.options.mesh.max_face_count)
    DecimateToRequestedCount(*max_face_count, call.progress, mesh);
  georeference.frame.TransformToFile(mesh);
  return mesh;
}

TexturedModel TextureMesh(const ViewSet& view_set, DepthMapList filtered_depth, Mesh mesh,
                          const Eigen::Vector3d& mesh_offset, bool should_decimate,
                          const StageCall& call) {
  const OutputFrame& frame = view_set.cameras.georeference.frame;
  if (frame.map_frame || mesh_offset != frame.file_offset) {
    for (std::array<float, 3>& position : mesh.positions) {
      auto point = Eigen::Vector3f::Map(position.data());
      point = frame.OutputToModel(point.cast<double>() + mesh_offset).cast<float>();
    }
  }
  if (const size_t face_count = CountNonManifoldFaces(mesh); face_count > 0) {
    throw Error("the mesh has {} non-manifold faces; an edge may join two faces of one orientation",
                face_count);
  }
  if (should_decimate) DecimateForTexturing(call.GetTaskBudget(), call.progress, mesh);
  if (mesh.faces.empty()) throw Error("the mesh has no faces after decimation");
  TexturedModel model =
      BuildJpegTexture(mesh, frame.origin, InMemoryViews(view_set, filtered_depth),
                       call.GetTaskBudget(), call.progress);
  for (TexturedSubmesh& submesh : model) frame.TransformToFile(submesh.mesh);
  return model;
}

}  // namespace relievo
