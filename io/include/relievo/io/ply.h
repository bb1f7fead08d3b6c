#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "relievo/core/surface.h"
#include "relievo/io/file.h"
#include "relievo/io/placement.h"

// Binary little-endian PLY. Positions are floats, and header comments store the `Placement`. As an
// exception, an offset without a CRS is added to the positions, which are then stored as doubles.

namespace relievo {

struct PlyHeader;

// Additional per-point float properties.
struct ExtraPointProperties {
  std::vector<std::string> names;  // Without whitespace.
  std::string comment;
  // Returns the values of one chunk in planar order: all points for names[0], then for names[1].
  std::function<std::vector<float>(int chunk_index)> read_chunk;
};

// Writes the properties x y z, nx ny nz, red green blue, confidence (in [0, 1]), views
// (`CloudPoint::view_count`) and deviation (`CloudPoint::stddev`). Calls `read_chunk` for each
// index below `chunk_count`; the chunks must total `point_count` points.
void WriteCloudPly(const Path& path, const Placement& placement, size_t point_count,
                   int chunk_count, const std::function<std::vector<CloudPoint>(int)>& read_chunk,
                   const ExtraPointProperties& extra_properties = {});

// Like `WriteCloudPly`, but writes only positions, normals and colors, for strict readers.
void WriteMinimalCloudPly(const Path& path, const Placement& placement, size_t point_count,
                          int chunk_count,
                          const std::function<std::vector<CloudPoint>(int)>& read_chunk);

// Writes triangles and the vertex properties x y z, red green blue and filled
// (`Mesh::is_interpolated`). Both optional attributes of `mesh` must be present.
void WriteMeshPly(const Path& path, const Placement& placement, const Mesh& mesh);

// A streaming reader that takes the layout from the header, so it accepts files saved by mesh
// editors. Vertices must come first, then any faces; later elements are ignored.
class PlyReader {
 public:
  // Mesh editors discard comments, so `fallback_offset` is used if the header has no `Placement`
  // and the positions do not already include that offset.
  explicit PlyReader(const Path& path,
                     const Eigen::Vector3d& fallback_offset = Eigen::Vector3d::Zero());

  const Placement& placement() const { return placement_; }
  size_t vertex_count() const { return vertex_count_; }
  size_t face_count() const { return face_count_; }

  // Call each at most once, in this order. Normals and colors are zero if the file has none.
  void ForEachPoint(const std::function<void(const CloudPoint&)>& callback);
  void ForEachFaceBatch(const std::function<void(std::span<const Mesh::Face>)>& callback);
  // Replaces `ForEachPoint`. Visits at most `max_count` points from all parts of the file, and
  // reads at most 8 times as many.
  void ForEachSampledPoint(size_t max_count,
                           const std::function<void(const CloudPoint&)>& callback);
  // Converts the file to ASCII PLY. Cannot be combined with the functions above.
  void WriteAsciiCopy(const Path& output_path);

 private:
  struct Property {
    double ReadValue(const char* record) const;

    std::string name;
    size_t type_index, offset_bytes;
  };

  void SetLayout(const PlyHeader& header);
  void ResolveOffset(const char* first_record, const Eigen::Vector3d& fallback_offset);
  void ReadPoints(size_t point_count, const std::function<void(const CloudPoint&)>& callback);
  // Reads `record_count` records in batches and calls `callback(bytes, batch_record_count)`.
  void ForEachRecordBatch(size_t record_count, size_t record_bytes,
                          const std::function<void(const char*, size_t)>& callback);
  [[noreturn]] void ThrowError(std::string_view reason) const;

  BinaryReader reader_;
  std::string retained_header_;  // The comment lines and the vertex element's lines.
  std::vector<Property> vertex_properties_;
  size_t vertex_count_ = 0;
  size_t face_count_ = 0;
  size_t vertex_bytes_ = 0, face_bytes_ = 0;
  std::optional<size_t> index_list_offset_bytes_;  // Within a face record.
  Placement placement_;
  // Subtracted from double positions so that they keep their precision as floats.
  Eigen::Vector3d local_origin_ = Eigen::Vector3d::Zero();
};

}  // namespace relievo
