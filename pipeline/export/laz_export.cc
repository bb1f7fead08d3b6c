#include "pipeline/export/laz_export.h"

#include <algorithm>
#include <cmath>

#include "pipeline/export/result_crs.h"
#include "pipeline/runtime/output_names.h"
#include "relievo/io/laz.h"
#include "relievo/pipeline/memory.h"

namespace relievo {
namespace {

QuantizedCloud OpenResultCloud(const Path& output_directory,
                               const Eigen::Vector3d& ply_fallback_offset) {
  if (exists(output_directory / kLasName)) return OpenLasCloud(output_directory / kLasName);
  const Path path = output_directory / kCloudName;
  const std::optional<Crs> crs = FindResultCrs(output_directory, path);
  // The scale is that of cloud.las, or a smaller power of 10 for a small scene or a large unit.
  const auto select_scale = [&](const Eigen::Vector3d& typical_size) -> Eigen::Vector3d {
    constexpr double kMinStepCount = 2e4;
    if (crs && crs->is_geographic) return {1e-8, 1e-8, 1e-3};
    return Eigen::Vector3d::Constant(std::pow(
        10.0, std::min(-3.0, std::floor(std::log10(typical_size.maxCoeff() / kMinStepCount)))));
  };
  QuantizedCloud cloud = OpenPlyCloud(path, ply_fallback_offset, select_scale);
  if (crs) cloud.wkt = crs->wkt;
  return cloud;
}

}  // namespace

void ExportCompressedCloud(const Path& output_directory, const Eigen::Vector3d& ply_fallback_offset,
                           Format format, const Path& destination,
                           std::optional<size_t> memory_limit_bytes, Progress& progress) {
  const auto write = format == Format::kCopc ? WriteCopc : WriteLaz;
  write(destination, OpenResultCloud(output_directory, ply_fallback_offset),
        GetTaskMemoryBudget(memory_limit_bytes), progress);
}

}  // namespace relievo
