#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <ranges>
#include <sstream>
#include <vector>

#include "io/clouds/laz_compression.h"
#include "io/system/buffered_writer.h"
#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/io/laz.h"
#include "relievo/io/point_octree.h"
#include "relievo/io/scratch_file.h"

namespace relievo {
namespace {

// Writes the point data of a LAZ file: the offset of the chunk table, the chunks, and the table.
class LazChunkWriter {
 public:
  LazChunkWriter(std::ostream& stream, uint32_t chunk_size)
      : stream_(stream), begin_position_(stream.tellp()), chunk_size_(chunk_size) {
    WriteValue(stream, int64_t{0});
  }

  void WriteChunk(size_t point_count, std::string_view bytes) {
    stream_ << bytes;
    chunks_.push_back({point_count, bytes.size()});
  }

  void WriteTable() {
    const int64_t table_position = stream_.tellp();
    WriteValue(stream_.seekp(begin_position_), table_position);
    stream_.seekp(table_position) << CompressLazChunkTable(chunks_, chunk_size_);
  }

 private:
  std::ostream& stream_;
  std::streampos begin_position_;
  uint32_t chunk_size_;
  std::vector<LazChunk> chunks_;
};

// The hierarchy is a single page.
LasRecord CreateCopcInfoRecord(const QuantizedCloud& cloud, uint64_t hierarchy_offset_bytes,
                               uint64_t hierarchy_bytes) {
  const OctreeCube cube(cloud.bounds);
  const double half_size = std::ldexp(0.5, cube.size_log2);
  // The boundaries of the nodes are halfway between the integer coordinates.
  const Eigen::Vector3d center =
      cloud.Dequantize(cube.min_corner.cast<double>().array() + (half_size - 0.5));
  std::ostringstream payload;
  // The zeros are the range of the GPS times, and reserved fields.
  BufferedWriter(payload).WriteBinary(center.x(), center.y(), center.z(),
                                      half_size * cloud.scale.x(),
                                      cube.GetCellSize(0) * cloud.scale.x(), hierarchy_offset_bytes,
                                      hierarchy_bytes, std::array<uint64_t, 13>{});
  return {"copc", 1, "COPC info", payload.str()};
}

}  // namespace

void WriteLaz(const Path& path, const QuantizedCloud& cloud, size_t memory_budget_bytes,
              Progress& progress) {
  constexpr size_t kChunkSize = 50'000, kBytesPerChunk = 3 * kChunkSize * sizeof(QuantizedPoint);
  const size_t max_pending_count =
      kChunkSize * std::clamp<size_t>(memory_budget_bytes / kBytesPerChunk, 1, 64);
  const auto count_chunks = [&](size_t point_count) {
    return static_cast<int>((point_count + kChunkSize - 1) / kChunkSize);
  };
  progress.BeginStage("compress", count_chunks(cloud.point_count));
  WriteFile(path, [&](std::ostream& stream) {
    WriteLasHeader(stream, cloud, {true, {CreateLaszipRecord(kChunkSize)}});
    LazChunkWriter writer(stream, kChunkSize);
    std::vector<QuantizedPoint> pending_points;
    pending_points.reserve(std::min(max_pending_count, cloud.point_count));
    const auto flush_points = [&] {
      const auto chunks = std::views::chunk(pending_points, kChunkSize);
      std::vector<std::string> chunk_bytes(chunks.size());
      ParallelFor(count_chunks(pending_points.size()), [&](int i) {
        chunk_bytes[i] = CompressLazChunk(chunks[i]);
        progress.Advance(/*is_cached=*/false);
      });
      for (size_t i = 0; i < chunks.size(); ++i)
        writer.WriteChunk(chunks[i].size(), chunk_bytes[i]);
      pending_points.clear();
    };
    cloud.for_each_batch([&](std::span<const QuantizedPoint> points) {
      for (const QuantizedPoint& point : points) {
        pending_points.push_back(point);
        if (pending_points.size() == max_pending_count) flush_points();
      }
    });
    flush_points();
    writer.WriteTable();
  });
  progress.EndStage();
}

void WriteCopc(const Path& path, const QuantizedCloud& cloud, size_t memory_budget_bytes,
               Progress& progress) {
  constexpr uint16_t kHierarchyRecordId = 1000;
  if (!cloud.scale.isConstant(cloud.scale.x())) {
    throw Error(
        "cannot write {}: COPC does not support coordinates in degrees; export LAZ, or reconstruct "
        "with a projected --crs",
        path.string());
  }
  // The nodes are computed in any order, and stored by ascending depth.
  ScratchFile scratch(absolute(path).parent_path());
  std::mutex mutex;
  std::map<OctreeKey, std::pair<size_t, ScratchFile::Extent>> nodes;
  const auto compress_node = [&](const OctreeKey& key, std::span<const QuantizedPoint> points) {
    const ScratchFile::Extent extent =
        scratch.Append(points.empty() ? "" : CompressLazChunk(points));
    const std::scoped_lock lock(mutex);
    nodes[key] = {points.size(), extent};
  };
  BuildPointOctree(cloud, memory_budget_bytes, absolute(path).parent_path(), compress_node,
                   progress);

  WriteFile(path, [&](std::ostream& stream) {
    // The header is rewritten below, when the position of the hierarchy is known.
    LasHeader header{true,
                     {CreateCopcInfoRecord(cloud, 0, 0), CreateLaszipRecord(kVariableChunkSize)}};
    WriteLasHeader(stream, cloud, header);
    LazChunkWriter writer(stream, kVariableChunkSize);
    std::ostringstream hierarchy;
    std::string bytes;
    for (const auto& [key, node] : nodes) {
      const auto& [point_count, extent] = node;
      WriteValue(hierarchy, key.depth);
      WriteValue(hierarchy, key.index);
      WriteValue<int64_t>(hierarchy, point_count > 0 ? int64_t{stream.tellp()} : 0);
      WriteValue<int32_t>(hierarchy, extent.size_bytes);
      WriteValue<int32_t>(hierarchy, point_count);
      scratch.Read(extent, bytes);
      if (point_count > 0) writer.WriteChunk(point_count, bytes);
    }
    writer.WriteTable();
    header.extended_record_offset_bytes = stream.tellp();
    WriteExtendedLasRecord(stream, {"copc", kHierarchyRecordId, "EPT hierarchy", hierarchy.str()});
    const uint64_t hierarchy_bytes = hierarchy.view().size();
    header.records[0] = CreateCopcInfoRecord(
        cloud, static_cast<uint64_t>(stream.tellp()) - hierarchy_bytes, hierarchy_bytes);
    WriteLasHeader(stream.seekp(0), cloud, header);
  });
}

}  // namespace relievo
