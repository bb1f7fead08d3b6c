#include <vector>

#include "relievo/core/error.h"
#include "relievo/core/statistics.h"
#include "relievo/io/ply.h"
#include "relievo/io/quantized_cloud.h"

namespace relievo {
namespace {

struct PlyCloudExtent {
  Eigen::AlignedBox3d bounds;
  Eigen::Vector3d typical_size;
};

PlyCloudExtent MeasurePlyCloud(const Path& path, PlyReader& reader) {
  constexpr size_t kMaxSampleCount = 10'000;
  constexpr double kOutlierFraction = 0.05;
  const size_t sample_stride = 1 + reader.vertex_count() / kMaxSampleCount;
  PlyCloudExtent extent;
  std::array<std::vector<double>, 3> samples;
  size_t point_index = 0;
  reader.ForEachPoint([&](const CloudPoint& point) {
    const Eigen::Vector3d position = Eigen::Vector3f(point.position.data()).cast<double>();
    if (!position.allFinite())
      throw Error("cannot read {}: point {} is not finite", path.string(), point_index);
    extent.bounds.extend(position);
    if (point_index++ != samples[0].size() * sample_stride) return;
    for (int axis = 0; axis < 3; ++axis) samples[axis].push_back(position[axis]);
  });
  for (int axis = 0; axis < 3; ++axis) {
    extent.typical_size[axis] = ComputeQuantile(samples[axis], 1 - kOutlierFraction) -
                                ComputeQuantile(samples[axis], kOutlierFraction);
  }
  return extent;
}

}  // namespace

QuantizedCloud OpenPlyCloud(
    const Path& path, const Eigen::Vector3d& fallback_offset,
    const std::function<Eigen::Vector3d(const Eigen::Vector3d& typical_size)>& select_scale) {
  PlyReader reader(path, fallback_offset);
  if (reader.vertex_count() == 0) throw Error("{} has no points", path.string());
  const auto [bounds, typical_size] = MeasurePlyCloud(path, reader);
  QuantizedCloud cloud{.offset = reader.placement().offset,
                       .scale = select_scale(typical_size).cwiseMax(1e-20),
                       .point_count = reader.vertex_count()};
  const Eigen::Array3d max_magnitude = bounds.min().cwiseAbs().cwiseMax(bounds.max().cwiseAbs());
  while ((max_magnitude > INT32_MAX / 2 * cloud.scale.array()).any()) cloud.scale *= 10;
  const auto quantize = [inverse_scale = Eigen::Array3d(cloud.scale.cwiseInverse())](
                            const Eigen::Vector3d& position) -> Eigen::Vector3i {
    return (position.array() * inverse_scale).rint().cast<int>();
  };
  cloud.bounds = {quantize(bounds.min()), quantize(bounds.max())};
  cloud.for_each_batch = [=, quantized_bounds = cloud.bounds](const PointBatchCallback& callback) {
    constexpr size_t kBatchSize = 1 << 16;
    std::vector<QuantizedPoint> batch;
    PlyReader(path, fallback_offset).ForEachPoint([&](const CloudPoint& point) {
      const Eigen::Vector3i position =
          quantize(Eigen::Vector3f(point.position.data()).cast<double>());
      if (!quantized_bounds.contains(position))
        throw Error("{} was modified while it was read", path.string());
      batch.push_back({{position.x(), position.y(), position.z()}, point.color, 0});
      if (batch.size() < kBatchSize) return;
      callback(batch);
      batch.clear();
    });
    callback(batch);
  };
  return cloud;
}

}  // namespace relievo
