#include "relievo/io/point_octree.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "relievo/core/parallel.h"
#include "relievo/io/scratch_file.h"

// The tree is built bottom-up. Each node passes the point nearest to the center of each of its
// parent's cells to the parent, and keeps the rest.
namespace relievo {
namespace {

constexpr size_t kMaxLeafPointCount = 100'000;
constexpr int kOctreeProgressStepCount = 100;

// Interleaves the lowest 21 bits of the coordinates.
uint64_t ComputeMortonCode(const std::array<uint64_t, 3>& coordinates) {
  uint64_t code = 0;
  for (int axis = 0; axis < 3; ++axis) {
    uint64_t bits = coordinates[axis] & 0x1fffff;
    bits = (bits | bits << 32) & 0x1f00000000ffff;
    bits = (bits | bits << 16) & 0x1f0000ff0000ff;
    bits = (bits | bits << 8) & 0x100f00f00f00f00f;
    bits = (bits | bits << 4) & 0x10c30c30c30c30c3;
    code |= ((bits | bits << 2) & 0x1249249249249249) << axis;
  }
  return code;
}

class PointOctreeBuilder {
 public:
  using Points = std::vector<QuantizedPoint>;

  PointOctreeBuilder(const QuantizedCloud& cloud, size_t memory_budget_bytes,
                     const Path& scratch_directory, const OctreeNodeCallback& callback,
                     Progress& progress)
      : cube_(cloud.bounds),
        point_count_(cloud.point_count),
        max_resident_count_(std::clamp(memory_budget_bytes / 4 / sizeof(QuantizedPoint),
                                       kMaxLeafPointCount, size_t{1} << 23)),
        scratch_(scratch_directory),
        callback_(callback),
        progress_(progress) {}

  // Each `Build` function emits the subtree of `key`, and returns the points for its parent.
  Points BuildFromStream(const OctreeKey& key, size_t point_count,
                         const std::function<void(const PointBatchCallback&)>& for_each_batch) {
    if (point_count <= max_resident_count_ || GetSizeLog2(key) < kBucketDepth) {
      Points points;
      points.reserve(point_count);
      for_each_batch([&](std::span<const QuantizedPoint> batch) { points.append_range(batch); });
      return BuildInMemory(key, points);
    }
    constexpr size_t kBufferedPointCount = 1024;
    std::vector<Bucket> buckets(1 << 3 * kBucketDepth);
    std::vector<Points> buffers(buckets.size());
    const auto flush_buffer = [&](size_t index) {
      buckets[index].push_back(scratch_.Append(buffers[index]));
      buffers[index].clear();
    };
    for_each_batch([&](std::span<const QuantizedPoint> batch) {
      for (const QuantizedPoint& point : batch) {
        const size_t index = ComputeMortonCode(GetCell(point, GetSizeLog2(key) - kBucketDepth)) %
                             (1 << 3 * kBucketDepth);
        buffers[index].push_back(point);
        if (buffers[index].size() == kBufferedPointCount) flush_buffer(index);
      }
    });
    for (size_t index = 0; index < buckets.size(); ++index) flush_buffer(index);
    buffers.clear();
    return BuildFromBuckets(key, buckets);
  }

 private:
  // The points of the descendant `kBucketDepth` levels below a node.
  using Bucket = std::vector<ScratchFile::Extent>;
  static constexpr int kBucketDepth = 4;

  int GetSizeLog2(const OctreeKey& key) const { return cube_.size_log2 - key.depth; }

  uint64_t GetCoordinate(const QuantizedPoint& point, int axis) const {
    return int64_t{point.position[axis]} - cube_.min_corner[axis];
  }

  std::array<uint64_t, 3> GetCell(const QuantizedPoint& point, int cell_size_log2) const {
    return {GetCoordinate(point, 0) >> cell_size_log2, GetCoordinate(point, 1) >> cell_size_log2,
            GetCoordinate(point, 2) >> cell_size_log2};
  }

  // `buckets` are those within `key`, in Morton order.
  Points BuildFromBuckets(const OctreeKey& key, std::span<const Bucket> buckets) {
    size_t point_count = 0;
    for (const ScratchFile::Extent& extent : std::views::join(buckets))
      point_count += extent.size_bytes / sizeof(QuantizedPoint);
    if (point_count <= max_resident_count_ || buckets.size() == 1) {
      return BuildFromStream(key, point_count, [&](const PointBatchCallback& callback) {
        Points batch;
        for (const ScratchFile::Extent& extent : std::views::join(buckets)) {
          scratch_.Read(extent, batch);
          callback(batch);
        }
      });
    }
    Points points;
    const size_t child_size = buckets.size() / 8;
    for (unsigned i = 0; i < 8; ++i)
      points.append_range(
          BuildFromBuckets(key.GetChild(i), buckets.subspan(i * child_size, child_size)));
    return EmitNode(key, std::move(points));
  }

  Points BuildInMemory(const OctreeKey& key, std::span<QuantizedPoint> points) {
    if (points.empty()) return {};
    if (points.size() <= kMaxLeafPointCount || GetSizeLog2(key) == 0)
      return EmitNode(key, SortInMortonOrder(key, points));
    // The points of child i are in [boundaries[i], boundaries[i + 1]).
    std::array<std::span<QuantizedPoint>::iterator, 9> boundaries = {points.begin()};
    boundaries[8] = points.end();
    const uint64_t half_size = uint64_t{1} << (GetSizeLog2(key) - 1);
    for (int axis = 2; axis >= 0; --axis) {
      const int step = 1 << axis;
      ParallelFor(4 / step, [&](int pair_index) {
        const int i = 2 * step * pair_index;
        boundaries[i + step] = std::partition(
            boundaries[i], boundaries[i + 2 * step], [&](const QuantizedPoint& point) {
              return (GetCoordinate(point, axis) & half_size) == 0;
            });
      });
    }
    std::array<Points, 8> promoted_points;
    ParallelFor(8, [&](int i) {
      promoted_points[i] = BuildInMemory(key.GetChild(i), {boundaries[i], boundaries[i + 1]});
    });
    Points node_points;
    for (const Points& child_points : promoted_points) node_points.append_range(child_points);
    return EmitNode(key, std::move(node_points));
  }

  Points SortInMortonOrder(const OctreeKey& key, std::span<const QuantizedPoint> points) const {
    const int cell_size_log2 = std::max(0, GetSizeLog2(key) - 21);
    std::vector<std::pair<uint64_t, uint32_t>> order(points.size());
    for (uint32_t i = 0; i < points.size(); ++i)
      order[i] = {ComputeMortonCode(GetCell(points[i], cell_size_log2)), i};
    std::ranges::sort(order, [&](const auto& a, const auto& b) {
      return a.first != b.first ? a.first < b.first : points[a.second] < points[b.second];
    });
    Points sorted_points(points.size());
    for (size_t i = 0; i < points.size(); ++i) sorted_points[i] = points[order[i].second];
    return sorted_points;
  }

  // `points` are in Morton order, so those of a cell are consecutive.
  Points ExtractCellCenters(int cell_size_log2, Points& points) const {
    const auto cell_size = int64_t{1} << cell_size_log2;
    const auto compute_squared_distance = [&](const QuantizedPoint& point) {
      int64_t sum = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const int64_t offset = (GetCoordinate(point, axis) & (cell_size - 1)) - cell_size / 2;
        sum += offset * offset;
      }
      return sum;
    };
    Points centers;
    auto kept_end = points.begin();
    for (auto begin = points.begin(); begin != points.end();) {
      const auto end = std::find_if(begin, points.end(),
                                    [&, cell = GetCell(*begin, cell_size_log2)](const auto& point) {
                                      return GetCell(point, cell_size_log2) != cell;
                                    });
      const auto center = std::ranges::min_element(begin, end, {}, compute_squared_distance);
      centers.push_back(*center);
      for (; begin != end; ++begin) {
        if (begin != center) *kept_end++ = *begin;
      }
    }
    points.erase(kept_end, points.end());
    return centers;
  }

  Points EmitNode(const OctreeKey& key, Points points) {
    Points promoted_points;
    if (key.depth > 0) {
      promoted_points = ExtractCellCenters(
          std::max(0, GetSizeLog2(key) + 1 - OctreeCube::kCellCountLog2), points);
    }
    callback_(key, points);
    const size_t previous_count = emitted_count_.fetch_add(points.size());
    for (size_t step = previous_count * kOctreeProgressStepCount / point_count_;
         step < (previous_count + points.size()) * kOctreeProgressStepCount / point_count_; ++step)
      progress_.Advance(/*is_cached=*/false);
    return promoted_points;
  }

  OctreeCube cube_;
  size_t point_count_, max_resident_count_;
  ScratchFile scratch_;
  const OctreeNodeCallback& callback_;
  Progress& progress_;
  std::atomic<size_t> emitted_count_ = 0;
};

}  // namespace

OctreeCube::OctreeCube(const Eigen::AlignedBox3i& bounds)
    : min_corner(bounds.min()),
      size_log2(std::bit_width(static_cast<uint64_t>(
          (bounds.max().cast<int64_t>() - bounds.min().cast<int64_t>()).maxCoeff()))) {}

double OctreeCube::GetCellSize(int depth) const {
  return std::ldexp(1.0, size_log2 - depth - kCellCountLog2);
}

void BuildPointOctree(const QuantizedCloud& cloud, size_t memory_budget_bytes,
                      const Path& scratch_directory, const OctreeNodeCallback& callback,
                      Progress& progress) {
  progress.BeginStage("octree", kOctreeProgressStepCount);
  PointOctreeBuilder(cloud, memory_budget_bytes, scratch_directory, callback, progress)
      .BuildFromStream({}, cloud.point_count, cloud.for_each_batch);
  progress.EndStage();
}

}  // namespace relievo
