#include "python/bindings/surfaces.h"

#include "python/bindings/module.h"

namespace relievo {
namespace {

using ColorRecord = std::array<uint8_t, 3>;

Placement ToPlacement(const PlacementTuple& tuple) {
  return {Eigen::Vector3d(tuple.first.data()), tuple.second};
}

auto ReadCloudArray(const Call& call, const Path& path) {
  Placement placement;
  std::vector<CloudPoint> points = call.Run([&](const StageCall&) {
    PlyReader reader(path);
    placement = reader.placement();
    std::vector<CloudPoint> result;
    result.reserve(reader.vertex_count());
    reader.ForEachPoint([&](const CloudPoint& point) { result.push_back(point); });
    return result;
  });
  return std::pair(MoveToArray(std::move(points)), ToPlacementTuple(placement));
}

auto ReadMeshArrays(const Call& call, const Path& path) {
  Placement placement;
  Mesh mesh = call.Run([&](const StageCall&) {
    PlyReader reader(path);
    placement = reader.placement();
    Mesh result;
    reader.ForEachPoint([&](const CloudPoint& point) {
      result.positions.push_back(point.position);
      result.colors.push_back(point.color);
    });
    reader.ForEachFaceBatch(
        [&](std::span<const Mesh::Face> faces) { result.faces.append_range(faces); });
    return result;
  });
  return std::pair(MoveToArrays(std::move(mesh)), ToPlacementTuple(placement));
}

void WriteCloudArray(const Call& call, const Path& path, const PlacementTuple& placement,
                     const RecordArray<CloudPoint>& array) {
  constexpr size_t kChunkPointCount = 1 << 20;
  const std::span<const CloudPoint> points = ToSpan<CloudPoint>(array);
  const auto chunks = points | std::views::chunk(kChunkPointCount);
  call.Run([&](const StageCall&) {
    WriteCloudPly(path, ToPlacement(placement), points.size(), static_cast<int>(chunks.size()),
                  [&](int index) { return std::vector(std::from_range, chunks[index]); });
  });
}

void WriteMeshArrays(const Call& call, const Path& path, const PlacementTuple& placement,
                     const RecordArray<VertexRecord>& positions,
                     const RecordArray<Mesh::Face>& faces, const RecordArray<ColorRecord>& colors,
                     const RecordArray<uint8_t>& is_interpolated) {
  call.Run([&](const StageCall&) {
    WriteMeshPly(path, ToPlacement(placement),
                 {ToVector<VertexRecord>(positions), ToVector<Mesh::Face>(faces),
                  ToVector<ColorRecord>(colors), ToVector<uint8_t>(is_interpolated)});
  });
}

auto ListSubmeshes(const GlbContent& content) {
  const nb::object owner = nb::find(content);
  std::vector<std::tuple<ConstByteArray, ConstByteArray, ConstByteArray, nb::bytes>> submeshes;
  submeshes.reserve(content.model.size());
  for (const auto& [mesh, uvs, texture_jpeg] : content.model) {
    submeshes.emplace_back(ViewAsArray(mesh.positions, owner), ViewAsArray(mesh.faces, owner),
                           ViewAsArray(uvs, owner),
                           nb::bytes(texture_jpeg.data(), texture_jpeg.size()));
  }
  return submeshes;
}

}  // namespace

PlacementTuple ToPlacementTuple(const Placement& placement) {
  return {{placement.offset.x(), placement.offset.y(), placement.offset.z()}, placement.crs};
}

std::tuple<ByteArray, ByteArray, ByteArray, ByteArray> MoveToArrays(Mesh mesh) {
  return {MoveToArray(std::move(mesh.positions)), MoveToArray(std::move(mesh.faces)),
          MoveToArray(std::move(mesh.colors)), MoveToArray(std::move(mesh.is_interpolated))};
}

void DefineSurfaceBindings(nb::module_& module) {
  module.def("read_cloud", ReadCloudArray);
  module.def("read_mesh", ReadMeshArrays);
  module.def("write_cloud", WriteCloudArray);
  module.def("write_mesh", WriteMeshArrays);
  nb::class_<GlbContent>(module, "TexturedModel")
      .def_prop_ro("placement",
                   [](const GlbContent& content) { return ToPlacementTuple(content.placement); })
      .def("list_submeshes", ListSubmeshes);
  module.def("write_glb", [](const Call& call, const Path& path, const GlbContent& content) {
    call.Run(
        [&](const StageCall&) { WriteGlb(path, content.placement, content.model, content.axes); });
  });
}

}  // namespace relievo
