#include "fusion/mesh/spatial_sort.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <span>

#include "relievo/core/parallel.h"

namespace relievo {
namespace {

struct IndexedPoint {
  Eigen::Vector3f position;
  uint32_t index;
};

// Partitions `points` recursively along the longest axis, at a multiple of `leaf_size`.
void PartitionPoints(std::span<IndexedPoint> points, size_t leaf_size) {
  if (points.size() <= leaf_size) return;
  Eigen::AlignedBox3f bounds;
  for (const IndexedPoint& point : points) bounds.extend(point.position);
  int axis = 0;
  bounds.sizes().maxCoeff(&axis);
  const size_t split_index = (points.size() + leaf_size - 1) / leaf_size / 2 * leaf_size;
  std::ranges::nth_element(points, points.begin() + split_index, {},
                           [&](const IndexedPoint& point) { return point.position[axis]; });
  ParallelFor(2, [&](int child) {
    PartitionPoints(child == 0 ? points.first(split_index) : points.subspan(split_index),
                    leaf_size);
  });
}

}  // namespace

std::vector<uint32_t> ComputeKdTreeOrder(
    size_t count, size_t leaf_size, const std::function<Eigen::Vector3f(size_t)>& get_position) {
  std::vector<IndexedPoint> points(count);
  ParallelForBatched(count,
                     [&](size_t i) { points[i] = {get_position(i), static_cast<uint32_t>(i)}; });
  PartitionPoints(points, leaf_size);
  std::vector<uint32_t> order(count);
  std::ranges::transform(points, order.begin(), &IndexedPoint::index);
  return order;
}

}  // namespace relievo
