#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <vector>

#include "relievo/core/progress.h"
#include "relievo/device/device_type.h"
#include "relievo/pipeline/bands.h"
#include "relievo/pipeline/options.h"

namespace relievo {

// A group of stages after which a run can stop (`--until`), in execution order.
enum class Phase { kSparse, kDepth, kCloud, kMesh, kTexture, kMaps };
inline constexpr std::array kPhaseNames = {"sparse", "depth", "cloud", "mesh", "texture", "maps"};

// The surface stages that a run omits (`--skip`). The texture needs the mesh.
enum class SkippedSurface { kNone, kTexture, kMesh };
inline constexpr std::array kSkippedSurfaceNames = {"none", "texture", "mesh"};

// An export format; export.h describes each.
enum class Format {
  kPly,
  kPlyAscii,
  kPcd,
  kMeshPly,
  kMeshPlyAscii,
  kStl,
  kObj,
  kGlb,
  kLaz,
  kCopc,
  kDxf,
  kDepth,
  kColmap,
  kSplats,
  kNerfstudio,
  kOpenMvs,
  k3dTiles
};

// One of `count` processes that divide a step's tasks. A shard writes only to the cache.
struct Shard {
  // In execution order. Matching has up to four rounds, and a shard runs one of them.
  enum class Step { kFeatures, kMatching, kCameras, kDepth, kTiles };
  static constexpr std::array kStepNames = {"features", "matching", "cameras", "depth", "tiles"};

  // Parses "STEP:I/N" with a one-based I, e.g. "depth:3/8". Throws if `text` is malformed.
  static Shard Parse(std::string_view text);

  Step step = Step::kFeatures;
  int index = 0;
  int count = 1;
};

struct ReconstructOptions {
  Phase until = Phase::kMaps;
  SkippedSurface skip = SkippedSurface::kNone;
  std::vector<Format> exports;  // Each is written to its default path in the output directory.
  // A COLMAP model with known poses, whose coordinate frame is kept.
  std::optional<std::filesystem::path> cameras;
  // A directory of masks, which are black where an image is to be ignored.
  std::optional<std::filesystem::path> masks;
  PanelAlbedos panel_albedos;  // For a multispectral dataset.

  VideoOptions video;
  MappingOptions mapping;
  GeoreferenceOptions georeference;
  DepthStageOptions depth;
  MeshStageOptions mesh;
  MapStageOptions maps;
  ReportOptions report;

  std::optional<size_t> memory_bytes;  // Default: see `GetMemoryBudget`.
  DeviceType device = DeviceType::kAuto;
  std::optional<Shard> shard;
};

struct Summary {
  size_t image_count = 0;
  size_t registered_image_count = 0;
  size_t points = 0;  // The point count of the dense cloud.
  size_t face_count = 0;
  size_t textured_face_count = 0;
  std::vector<std::string> map_file_names;
  std::vector<Finding> findings;  // Those of the report's verdict; empty if it is good.
  // False for a shard, and if the run wrote only its exports, because the existing results have
  // different cameras.
  bool has_written_results = true;
};

// Reconstructs the images or videos at `input_path` into `output_directory`: sparse/0, cloud.ply,
// mesh.ply, model.glb, maps and a report. Reuses the cache entries whose inputs are unchanged.
// Within a `CancellationScope`, a stop request makes it throw `Cancelled`; a later call resumes.
Summary Reconstruct(const std::filesystem::path& input_path,
                    const std::filesystem::path& output_directory,
                    const ReconstructOptions& options, Progress& progress);

// Throws if an option is out of range or contradicts another.
void CheckOptions(const ReconstructOptions& options);

}  // namespace relievo
