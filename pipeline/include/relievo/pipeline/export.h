#pragma once

#include <utility>

#include "relievo/pipeline/reconstruct.h"

namespace relievo {

struct FormatInfo {
  bool IsDirectory() const { return format >= Format::kDepth; }

  Format format;
  std::string_view name;  // As on the command line.
  Phase required_phase;
  std::string_view relative_path;  // Where `Reconstruct` writes it in the output directory.
};

// In the order of `Format`.
inline constexpr auto kFormats = std::to_array<FormatInfo>({
    {Format::kPly, "ply", Phase::kCloud, "export/cloud.ply"},
    {Format::kPlyAscii, "ply-ascii", Phase::kCloud, "export/cloud-ascii.ply"},
    {Format::kPcd, "pcd", Phase::kCloud, "export/cloud.pcd"},
    {Format::kMeshPly, "mesh-ply", Phase::kMesh, "export/mesh.ply"},
    {Format::kMeshPlyAscii, "mesh-ply-ascii", Phase::kMesh, "export/mesh-ascii.ply"},
    {Format::kStl, "stl", Phase::kMesh, "export/mesh.stl"},
    {Format::kObj, "obj", Phase::kTexture, "export/model.obj"},
    {Format::kGlb, "glb", Phase::kTexture, "export/model.glb"},
    {Format::kLaz, "laz", Phase::kCloud, "export/cloud.laz"},
    {Format::kCopc, "copc", Phase::kCloud, "export/cloud.copc.laz"},
    {Format::kDxf, "dxf", Phase::kMaps, "export/contours.dxf"},
    {Format::kDepth, "depth", Phase::kDepth, "depth"},
    {Format::kColmap, "colmap", Phase::kCloud, "colmap"},
    {Format::kSplats, "3dgs", Phase::kSparse, "3dgs"},
    {Format::kNerfstudio, "nerfstudio", Phase::kSparse, "nerfstudio"},
    {Format::kOpenMvs, "openmvs", Phase::kSparse, "openmvs"},
    {Format::k3dTiles, "3dtiles", Phase::kCloud, "3dtiles"},
});

inline const FormatInfo& GetFormatInfo(Format format) {
  return kFormats[std::to_underlying(format)];
}

struct ExportOptions {
  // Both default to the directories that the reconstruction recorded.
  std::optional<std::filesystem::path> image_directory;
  std::optional<std::filesystem::path> mask_directory;  // An empty path means no masks.
  std::optional<size_t> memory_bytes;
  DeviceType device = DeviceType::kAuto;
};

// Converts the results in `output_directory` to the file or directory `destination`. Recomputes the
// depth maps that are no longer cached.
void Export(const std::filesystem::path& output_directory, Format format,
            const std::filesystem::path& destination, const ExportOptions& options,
            Progress& progress);

}  // namespace relievo
