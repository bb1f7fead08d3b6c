#include "relievo/pipeline/export.h"

#include "pipeline/commands/pipeline_run.h"
#include "pipeline/export/colmap_workspace.h"
#include "pipeline/export/depth_export.h"
#include "pipeline/export/destination.h"
#include "pipeline/export/laz_export.h"
#include "pipeline/export/training_export.h"
#include "pipeline/runtime/run_record.h"
#include "pipeline/tiles/tileset_export.h"
#include "relievo/core/error.h"
#include "relievo/core/mirrored_cameras.h"
#include "relievo/io/colmap.h"
#include "relievo/io/dxf.h"
#include "relievo/io/models.h"
#include "relievo/pipeline/memory.h"
#include "relievo/pipeline/mesh_path.h"

namespace relievo {
namespace {

struct ExportRequest {
  const Path& output_directory;
  Format format;
  const Path& destination;
  const ExportOptions& options;
  RunRecord record;  // `options` overrides its directories.
  bool has_record;
};

Path FindExportSource(const Path& output_directory, Phase phase) {
  if (phase == Phase::kMaps) {
    if (Path path = output_directory / kContoursName; exists(path)) return path;
    throw Error("{} does not exist; contours need georeferenced aerial images, and --until maps",
                (output_directory / kContoursName).string());
  }
  Path path =
      output_directory / (phase == Phase::kTexture ? kTexturedModelName
                          : phase == Phase::kMesh  ? FindMeshPath(output_directory).filename()
                          : phase == Phase::kCloud ? kCloudName
                                                   : kSparseModelName);
  if (exists(path)) return path;
  throw Error("{} does not exist; run reconstruct with --until {} or a later stage{}",
              path.string(), kPhaseNames[std::to_underlying(phase)],
              phase > Phase::kCloud ? ", and without --skip" : "");
}

void ConvertResultFile(const Path& source, const ExportRequest& request, Progress& progress) {
  constexpr size_t kObjBytesPerGlbByte = 4;
  constexpr size_t kStlBytesPerVertex = 12;
  const Format format = request.format;
  const Path& destination = request.destination;
  if (format == Format::kPly || format == Format::kMeshPly || format == Format::kGlb)
    return WriteFileAtomically(destination, [&](const Path& path) { copy_file(source, path); });
  if (format == Format::kLaz || format == Format::kCopc) {
    return ExportCompressedCloud(request.output_directory, request.record.frame.GetMapOffset(),
                                 format, destination, request.options.memory_bytes, progress);
  }
  if (format == Format::kDxf) return ConvertContoursToDxf(source, destination);
  if (format == Format::kObj) {
    CheckMemoryLimit(request.options.memory_bytes, kObjBytesPerGlbByte * file_size(source),
                     "the OBJ export");
    Placement placement;
    const TexturedModel model = ReadGlb(source, placement);
    return WriteObj(destination, placement, model);
  }
  PlyReader reader(source, request.record.frame.GetMapOffset());
  if (format == Format::kStl) {
    CheckMemoryLimit(request.options.memory_bytes, kStlBytesPerVertex * reader.vertex_count(),
                     "the STL export");
    WriteStl(destination, reader);
  } else if (format == Format::kPcd) {
    WritePcd(destination, reader);
  } else {
    reader.WriteAsciiCopy(destination);
  }
}

InputSet ReadExportInputs(const ExportRequest& request, Progress& progress) {
  const Path& output_directory = request.output_directory;
  const RunRecord& record = request.record;
  if (!is_directory(record.image_directory))
    throw Error("cannot find the images of {}; specify their directory with --photos",
                output_directory.string());
  if (record.mask_directory && !is_directory(*record.mask_directory))
    throw Error("cannot find the masks of {}; specify their directory with --masks",
                output_directory.string());
  return ReadInputImages({record.image_directory, record.mask_directory, request.destination,
                          output_directory / kCacheName},
                         ReadColmapModel(output_directory / kSparseModelName), progress);
}

// `model` may have been rescaled to images of another size than those of the recorded run.
bool HasRecordedCameras(const ExportRequest& request, const SparseModel& model) {
  if (request.record.cameras_digest == ComputeCamerasDigest(model)) return true;
  SparseModel stored_model = ReadColmapModel(request.output_directory / kSparseModelName);
  DecodeMirroredCameras(stored_model);
  return request.record.cameras_digest == ComputeCamerasDigest(stored_model);
}

// Returns the dense cloud, if it exists and its frame relative to `model` is known.
std::optional<Path> FindSeedCloud(const ExportRequest& request, const SparseModel& model,
                                  Progress& progress) {
  const Path& output_directory = request.output_directory;
  Path path = output_directory / kCloudName;
  if (!exists(path)) return std::nullopt;
  if (!request.has_record) {
    progress.LogInfo(std::format("using the tie points: without {}, the frame of {} is unknown",
                                 (output_directory / kRunRecordName).string(), kCloudName));
    return std::nullopt;
  }
  if (!HasRecordedCameras(request, model)) {
    throw Error(
        "the cameras in {} have changed since its cloud was computed; run reconstruct with "
        "--cameras {}",
        output_directory.string(), (output_directory / kSparseModelName).string());
  }
  return path;
}

void ExportDepthMaps(const ExportRequest& request, InputSet inputs, Progress& progress) {
  const Path& output_directory = request.output_directory;
  const ReconstructOptions options{.until = Phase::kCloud,
                                   .cameras = output_directory,
                                   .depth = request.record.depth_options,
                                   .memory_bytes = request.options.memory_bytes,
                                   .device = request.options.device};
  const bool is_workspace = request.format == Format::kColmap;
  RunLog log(progress);
  PipelineRun run(std::move(inputs), output_directory, options, log,
                  is_workspace ? StageId::kCloud : StageId::kDepthFilter, {StageId::kCameras});
  RunContext& context = run.context();
  context.georeference.frame = request.record.frame;
  run.Run(PublishMode::kNone);

  const Path default_path = output_directory / kDepthPrefix;
  if (!is_workspace && IsWithin(request.destination, default_path) &&
      IsWithin(default_path, request.destination)) {
    const ArtifactBatch batch = CreateDepthArtifacts(*context.filtered_depth, kDepthPrefix);
    for (const Artifact& artifact : batch.artifacts)
      context.output_directory.CheckReplaceable(artifact.name);
    return context.output_directory.WriteArtifacts(batch, context.runner);
  }
  OutputDirectory directory(request.destination);
  directory.RemoveAllArtifacts();
  if (is_workspace) return WriteColmapWorkspace(context, directory);
  directory.WriteArtifacts(CreateDepthArtifacts(*context.filtered_depth, ""), context.runner);
}

void ExportDirectory(ExportRequest& request, Progress& progress) {
  if (request.format == Format::k3dTiles) {
    return ExportTilesets(request.output_directory, request.destination,
                          request.options.memory_bytes, progress);
  }
  InputSet inputs = ReadExportInputs(request, progress);
  if (!request.has_record)
    request.record.frame = SelectOutputFrame(*inputs.known_model, UpAxis::kUnknown);
  if (request.format == Format::kDepth || request.format == Format::kColmap)
    return ExportDepthMaps(request, std::move(inputs), progress);
  ExportTrainingSet({.model = *inputs.known_model,
                     .images = inputs.images,
                     .frame = request.record.frame,
                     .cloud_path = FindSeedCloud(request, *inputs.known_model, progress),
                     .memory_bytes = request.options.memory_bytes},
                    request.format, request.destination, progress);
}

}  // namespace

void Export(const Path& output_directory, Format format, const Path& destination,
            const ExportOptions& options, Progress& progress) {
  const FormatInfo& info = GetFormatInfo(format);
  const bool is_from_images = info.IsDirectory() && format != Format::k3dTiles;
  const Path source =
      FindExportSource(output_directory, is_from_images ? Phase::kSparse : info.required_phase);
  const std::optional<RunRecord> stored_record = ReadRunRecord(output_directory);
  ExportRequest request{
      output_directory,         format, destination, options, stored_record.value_or(RunRecord()),
      stored_record.has_value()};
  RunRecord& record = request.record;
  if (options.image_directory) {
    if (record.mask_directory == record.image_directory)
      record.mask_directory = options.image_directory;
    record.image_directory = *options.image_directory;
  }
  if (options.mask_directory)
    record.mask_directory = options.mask_directory->empty() ? std::nullopt : options.mask_directory;
  CheckExportDestination({record.image_directory, record.mask_directory.value_or("")},
                         output_directory, format, destination);
  if (info.IsDirectory()) {
    ExportDirectory(request, progress);
  } else {
    create_directories(absolute(destination).parent_path());
    WriteRecordedExport(
        output_directory, destination, [&] { ConvertResultFile(source, request, progress); },
        progress);
  }
  progress.LogInfo(std::format("{}: exported as {}", destination.string(), info.name));
}

}  // namespace relievo
