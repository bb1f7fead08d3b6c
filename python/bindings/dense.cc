#include "pipeline/in_memory/dense.h"

#include "pipeline/stages/georeference.h"
#include "python/bindings/module.h"
#include "python/bindings/poses.h"
#include "python/bindings/surfaces.h"
#include "relievo/core/undistort.h"

namespace relievo {
namespace {

using DepthMapPointers = std::vector<const DepthMap*>;

const OutputFrame& GetViewSetFrame(const ViewSet& view_set) {
  return view_set.cameras.georeference.frame;
}

auto DescribeView(const ViewSet& view_set, size_t index) {
  const nb::object owner = nb::find(view_set);
  const UndistortedView& view = view_set.views.at(index);
  return std::tuple(nb::bytes(view.image.name.data(), view.image.name.size()),
                    ToCamera(view.view.camera), ToPoseMatrix(view.view.cam_from_world),
                    view_set.selections[index].source_indices,
                    ViewAsArray(view_set.pixels[index].colors, owner),
                    ViewAsArray(view_set.pixels[index].mask, owner));
}

auto ListDepthChannels(const DepthMap& depth_map) {
  const nb::object owner = nb::find(depth_map);
  return std::tuple(ViewAsArray(depth_map.depth, owner), ViewAsArray(depth_map.confidence, owner),
                    ViewAsArray(depth_map.normals, owner),
                    ViewAsArray(depth_map.view_count, owner));
}

}  // namespace

void DefineDenseBindings(nb::module_& module) {
  nb::class_<ViewSet>(module, "ViewSet")
      .def_prop_ro("view_count", [](const ViewSet& view_set) { return view_set.views.size(); })
      .def_prop_ro("placement",
                   [](const ViewSet& view_set) {
                     return ToPlacementTuple(GetPlacement(GetViewSetFrame(view_set)));
                   })
      .def("describe_view", DescribeView);
  module.def("create_view_set", [](const Call& call, const std::vector<InputImage>& images,
                                   const GeoreferencedModel& cameras) {
    return call.Run([&](const StageCall& stage) {
      return CreateViewSet(images, cameras, GetSharedBackend(call.options.device), stage);
    });
  });

  nb::class_<DepthMap>(module, "DepthMap").def("list_channels", ListDepthChannels);
  module.def("create_depth_map",
             [](const PixelArray<float>& depth, const PixelArray<uint8_t>& confidence,
                const PixelArray<PackedNormal>& normals) {
               return DepthMap{ToImage<float>(depth), ToImage<uint8_t>(confidence),
                               ToImage<PackedNormal>(normals)};
             });
  module.def("estimate_depth_maps",
             [](const Call& call, const ViewSet& view_set, const std::vector<int>& view_indices) {
               return call.Run([&](const StageCall& stage) {
                 return EstimateRawDepthMaps(view_set, view_indices,
                                             GetSharedBackend(call.options.device), stage);
               });
             });
  module.def("filter_depth_maps",
             [](const Call& call, const ViewSet& view_set, const DepthMapPointers& depth_maps) {
               return call.Run([&](const StageCall& stage) {
                 return FilterRawDepthMaps(view_set, depth_maps, stage);
               });
             });
  module.def("fuse_cloud",
             [](const Call& call, const ViewSet& view_set, const DepthMapPointers& depth_maps) {
               return MoveToArray(call.Run(
                   [&](const StageCall& stage) { return FuseCloud(view_set, depth_maps, stage); }));
             });
  module.def("fuse_mesh",
             [](const Call& call, const ViewSet& view_set, const DepthMapPointers& depth_maps) {
               return MoveToArrays(call.Run(
                   [&](const StageCall& stage) { return FuseMesh(view_set, depth_maps, stage); }));
             });
  module.def("texture_mesh",
             [](const Call& call, const ViewSet& view_set, const DepthMapPointers& depth_maps,
                const RecordArray<VertexRecord>& positions, const RecordArray<Mesh::Face>& faces,
                const std::array<double, 3>& offset, bool should_decimate) {
               const OutputFrame& frame = GetViewSetFrame(view_set);
               return call.Run([&](const StageCall& stage) {
                 return GlbContent{
                     TextureMesh(view_set, depth_maps,
                                 {ToVector<VertexRecord>(positions), ToVector<Mesh::Face>(faces)},
                                 Eigen::Vector3d(offset.data()), should_decimate, stage),
                     GetPlacement(frame), GetGlbAxes(frame)};
               });
             });
}

}  // namespace relievo
