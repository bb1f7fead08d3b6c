#pragma once

// The paths within an output directory.
namespace relievo {

inline constexpr const char* kManifestName = ".relievo";
inline constexpr const char* kRunRecordName = ".relievo-run";
inline constexpr const char* kRecordedCommandName = ".relievo-command";
inline constexpr const char* kCacheName = "cache";
inline constexpr const char* kPreviousName = "previous";
inline constexpr const char* kFramesName = "frames";

inline constexpr const char* kSparsePrefix = "sparse/";
inline constexpr const char* kSparseModelName = "sparse/0";
inline constexpr const char* kDetectedMarksName = "detected_gcp_list.txt";
inline constexpr const char* kDepthPrefix = "depth/";
inline constexpr const char* kCloudName = "cloud.ply";
inline constexpr const char* kMeshName = "mesh.ply";
// Takes the place of `kMeshName` if that file is the input of --mesh.
inline constexpr const char* kImportedMeshName = "mesh-imported.ply";
inline constexpr const char* kTexturedModelName = "model.glb";
inline constexpr const char* kDsmName = "dsm.tif";
inline constexpr const char* kDtmName = "dtm.tif";
inline constexpr const char* kOrthomosaicName = "orthomosaic.tif";
inline constexpr const char* kRgbOrthomosaicName = "orthomosaic-rgb.tif";
inline constexpr const char* kNdviName = "ndvi.tif";
inline constexpr const char* kNdreName = "ndre.tif";
inline constexpr const char* kUncalibratedNdviName = "ndvi-uncalibrated.tif";
inline constexpr const char* kUncalibratedNdreName = "ndre-uncalibrated.tif";
inline constexpr const char* kContoursName = "contours.gpkg";
inline constexpr const char* kLasName = "cloud.las";
inline constexpr const char* kOrthophotoName = "orthophoto.tif";
inline constexpr const char* kReportHtmlName = "report.html";
inline constexpr const char* kReportJsonName = "report.json";

}  // namespace relievo
