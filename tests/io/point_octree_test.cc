#include "relievo/io/point_octree.h"

#include <gmock/gmock.h>

#include <map>
#include <mutex>
#include <random>
#include <set>
#include <vector>

#include "relievo/io/laz.h"
#include "relievo/io/maps.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

using OctreeNodes = std::map<OctreeKey, std::vector<QuantizedPoint>>;

class PointOctree : public testing::Test {
 protected:
  void AddRandomPoints(size_t count, const std::array<int, 3>& radii) {
    for (size_t i = 0; i < count; ++i) {
      QuantizedPoint& point = points.emplace_back();
      for (int axis = 0; axis < 3; ++axis) {
        point.position[axis] = std::uniform_int_distribution(-radii[axis], radii[axis])(generator);
        point.color[axis] = static_cast<uint8_t>(generator());
      }
    }
  }

  QuantizedCloud CreateCloud() const {
    QuantizedCloud cloud{.point_count = points.size()};
    for (const QuantizedPoint& point : points)
      cloud.bounds.extend(Eigen::Vector3i(point.position.data()));
    cloud.for_each_batch = [this](const PointBatchCallback& callback) { callback(points); };
    return cloud;
  }

  OctreeNodes BuildNodes(size_t memory_budget_bytes) {
    std::mutex mutex;
    OctreeNodes nodes;
    const auto add_node = [&](const OctreeKey& key, std::span<const QuantizedPoint> node_points) {
      const std::scoped_lock lock(mutex);
      EXPECT_TRUE(nodes.try_emplace(key, node_points.begin(), node_points.end()).second);
    };
    BuildPointOctree(CreateCloud(), memory_budget_bytes, directory.path(), add_node, progress);
    return nodes;
  }

  std::array<uint32_t, 3> ComputeCell(const QuantizedPoint& point, const OctreeCube& cube,
                                      int depth) const {
    std::array<uint32_t, 3> cell;
    for (int axis = 0; axis < 3; ++axis)
      cell[axis] =
          (int64_t{point.position[axis]} - cube.min_corner[axis]) >> (cube.size_log2 - depth);
    return cell;
  }

  void ExpectEachPointOnceInItsNode(const OctreeNodes& nodes) {
    const OctreeCube cube(CreateCloud().bounds);
    std::vector<QuantizedPoint> node_points;
    for (const auto& [key, node] : nodes) {
      node_points.append_range(node);
      EXPECT_TRUE(std::ranges::all_of(node, [&](const QuantizedPoint& point) {
        return ComputeCell(point, cube, key.depth) == key.index;
      }));
    }
    std::ranges::sort(node_points);
    std::ranges::sort(points);
    EXPECT_TRUE(node_points == points);
  }

  std::mt19937 generator{5};  // NOLINT(*-random-generator-seed): the test must be reproducible.
  std::vector<QuantizedPoint> points;
  TempDirectory directory;
  Progress progress;
};

TEST_F(PointOctree, IsIndependentOfOrderAndMemoryWithDistantOutliers) {
  AddRandomPoints(250'000, {30'000, 30'000, 100});
  AddRandomPoints(100, {INT32_MAX, INT32_MAX, INT32_MAX});
  const OctreeNodes nodes = BuildNodes(1 << 30);
  ExpectEachPointOnceInItsNode(nodes);
  EXPECT_TRUE(BuildNodes(0) == nodes);
  EXPECT_TRUE(is_empty(directory.path()));
}

TEST_F(PointOctree, UpperLevelsHaveOnePointPerOccupiedCell) {
  AddRandomPoints(450'000, {32'000, 32'000, 10});
  const OctreeNodes nodes = BuildNodes(0);
  const OctreeCube cube(CreateCloud().bounds);
  for (int depth = 0; depth < 2; ++depth) {
    std::set<std::array<uint32_t, 3>> occupied_cells;
    std::vector<std::array<uint32_t, 3>> sampled_cells;
    for (const auto& [key, node] : nodes) {
      for (const QuantizedPoint& point : node) {
        const auto cell = ComputeCell(point, cube, depth + OctreeCube::kCellCountLog2);
        occupied_cells.insert(cell);
        if (key.depth <= depth) sampled_cells.push_back(cell);
      }
    }
    std::ranges::sort(sampled_cells);
    EXPECT_TRUE(std::ranges::equal(sampled_cells, occupied_cells)) << depth;
  }
}

TEST_F(PointOctree, KeepsCoincidentPoints) {
  AddRandomPoints(110'000, {0, 0, 0});
  AddRandomPoints(3, {500, 500, 500});
  ExpectEachPointOnceInItsNode(BuildNodes(0));
}

TEST_F(PointOctree, CompressedFilesAreIndependentOfMemory) {
  AddRandomPoints(150'001, {30'000, 30'000, 100});
  for (const auto write : {WriteLaz, WriteCopc}) {
    write(directory / "a.laz", CreateCloud(), 0, progress);
    write(directory / "b.laz", CreateCloud(), 1 << 30, progress);
    EXPECT_TRUE(ReadFile(directory / "a.laz") == ReadFile(directory / "b.laz"));
  }
}

TEST(LasReader, ReadsWrittenFileAndRejectsEveryTruncation) {
  const TempDirectory directory;
  const Path path = directory / "a.las";
  WriteLas(path, "a CRS", {100, 200, 0}, {0.5, 0.5, 0.25}, 1, [](int /*chunk_index*/) {
    return std::vector<LasPoint>{{{101, 199, 3}, {0, 128, 255}, 2}, {{90, 200, -1}, {1, 2, 3}, 1}};
  });
  std::vector<QuantizedPoint> points;
  const auto read_points = [&] {
    OpenLasCloud(path).for_each_batch(
        [&](std::span<const QuantizedPoint> batch) { points.append_range(batch); });
  };
  read_points();
  EXPECT_EQ(OpenLasCloud(path).wkt, "a CRS");
  EXPECT_THAT(points, testing::ElementsAre(QuantizedPoint{{2, -2, 12}, {0, 128, 255}, 2},
                                           QuantizedPoint{{-20, 0, -4}, {1, 2, 3}, 1}));
  for (size_t size = file_size(path); size-- > 0;) {
    resize_file(path, size);
    EXPECT_THAT(GetErrorMessage(read_points), testing::HasSubstr("a.las")) << size;
  }
}

}  // namespace
}  // namespace relievo
