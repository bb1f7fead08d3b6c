#include <algorithm>
#include <cstring>
#include <format>

#include "io/models/ply_header.h"
#include "io/system/buffered_writer.h"
#include "io/system/number_format.h"
#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/io/ply.h"

namespace relievo {

double PlyReader::Property::ReadValue(const char* record) const {
  return kPlyTypes[type_index].read_value(record + offset_bytes);
}

PlyReader::PlyReader(const Path& path, const Eigen::Vector3d& fallback_offset) : reader_(path) {
  const PlyHeader header = ReadPlyHeader(path);
  reader_.Skip(header.size_bytes);
  SetLayout(header);
  if (vertex_properties_.size() < 3 || vertex_properties_[0].name != "x" ||
      vertex_properties_[1].name != "y" || vertex_properties_[2].name != "z") {
    ThrowError("the first three vertex properties must be x, y and z");
  }
  if (face_count_ > 0 && !index_list_offset_bytes_)
    ThrowError("the face element has no vertex index list");
  if (vertex_count_ > reader_.remaining_bytes() / vertex_bytes_ ||
      face_count_ > reader_.remaining_bytes() / std::max<size_t>(face_bytes_, 1))
    ThrowError("it is truncated");
  if (vertex_count_ == 0) return;
  BinaryReader lookahead_reader(path);
  lookahead_reader.Skip(header.size_bytes);
  ResolveOffset(lookahead_reader.ReadUpTo(vertex_bytes_).data(), fallback_offset);
}

void PlyReader::SetLayout(const PlyHeader& header) {
  if (header.encoding != PlyEncoding::kLittleEndian)
    ThrowError("it is not a binary little-endian PLY file");
  placement_ = header.placement;
  retained_header_ = header.comment_and_vertex_lines;
  for (bool has_unsupported_element = false; const PlyElement& element : header.elements) {
    const bool is_supported = element.name == "vertex" || element.name == "face";
    if (is_supported && element.record_count > 0 && (has_unsupported_element || face_count_ > 0))
      ThrowError("the vertex element must come first, followed directly by any face element");
    has_unsupported_element |= !is_supported && element.record_count > 0;
    if (!is_supported) continue;
    const bool is_vertex = element.name == "vertex";
    (is_vertex ? vertex_count_ : face_count_) = element.record_count;
    for (const auto& [name, type_index, count_type_index] : element.properties) {
      if (is_vertex) {
        if (count_type_index) ThrowError("vertex property type 'list' is not supported");
        vertex_properties_.push_back({name, type_index, vertex_bytes_});
        vertex_bytes_ += kPlyTypes[type_index].size_bytes;
      } else if (!count_type_index) {
        face_bytes_ += kPlyTypes[type_index].size_bytes;
      } else if (face_count_ > 0) {
        if (index_list_offset_bytes_ || count_type_index != kPlyUcharIndex ||
            (type_index != kPlyIntIndex && type_index != kPlyUintIndex))
          ThrowError(
              "a face must have exactly one list, with a uchar count and int or uint indices");
        index_list_offset_bytes_ = face_bytes_;
        face_bytes_ += 1 + sizeof(Mesh::Face);
      }
    }
  }
}

void PlyReader::ResolveOffset(const char* first_record, const Eigen::Vector3d& fallback_offset) {
  // Float resolution is 0.06 mm at a distance of 1000 m from the origin.
  constexpr double kOriginSpacing = 100, kMaxFloatDistance = 1000;
  const Eigen::Vector3d first_position(vertex_properties_[0].ReadValue(first_record),
                                       vertex_properties_[1].ReadValue(first_record),
                                       vertex_properties_[2].ReadValue(first_record));
  if (placement_.crs.empty() && placement_.offset.isZero(0) && !fallback_offset.isZero(0) &&
      first_position.head<2>().norm() < (first_position - fallback_offset).head<2>().norm()) {
    placement_.offset = fallback_offset;
    retained_header_ = std::format(
        "comment offset {} {} {}\n{}", FormatDecimal(fallback_offset.x()),
        FormatDecimal(fallback_offset.y()), FormatDecimal(fallback_offset.z()), retained_header_);
  }
  if (vertex_properties_[0].type_index == kPlyDoubleIndex &&
      first_position.norm() > kMaxFloatDistance) {
    local_origin_ = kOriginSpacing * (first_position / kOriginSpacing).array().round();
    placement_.offset += local_origin_;
  }
}

void PlyReader::ThrowError(std::string_view reason) const {
  throw Error("cannot read {}: {}", reader_.path().string(), reason);
}

void PlyReader::ForEachRecordBatch(size_t record_count, size_t record_bytes,
                                   const std::function<void(const char*, size_t)>& callback) {
  constexpr size_t kBatchBytes = 1 << 22;
  std::string bytes;
  for (size_t batch_size = 0; record_count > 0; record_count -= batch_size) {
    batch_size = std::min(record_count, 1 + kBatchBytes / record_bytes);
    bytes.resize(batch_size * record_bytes);
    reader_.ReadValues<char>(bytes);
    callback(bytes.data(), batch_size);
  }
}

void PlyReader::ForEachPoint(const std::function<void(const CloudPoint&)>& callback) {
  ReadPoints(vertex_count_, callback);
}

void PlyReader::ForEachSampledPoint(size_t max_count,
                                    const std::function<void(const CloudPoint&)>& callback) {
  // Seeking to each point would be slow if the file is not in the page cache.
  constexpr size_t kMaxPointStride = 8, kSamplesPerBlock = 32;
  const size_t point_stride = std::min(kMaxPointStride, 1 + vertex_count_ / max_count);
  const size_t block_size = kSamplesPerBlock * point_stride;
  const size_t block_stride =
      std::max(block_size, 1 + vertex_count_ / std::max<size_t>(1, max_count / kSamplesPerBlock));
  for (size_t remaining_count = vertex_count_, index = 0; remaining_count > 0;) {
    const size_t read_count = std::min(block_size, remaining_count);
    ReadPoints(read_count, [&](const CloudPoint& point) {
      if (index++ % point_stride == 0) callback(point);
    });
    const size_t consumed_count = std::min(block_stride, remaining_count);
    reader_.Skip((consumed_count - read_count) * vertex_bytes_);
    remaining_count -= consumed_count;
  }
}

void PlyReader::ReadPoints(size_t point_count,
                           const std::function<void(const CloudPoint&)>& callback) {
  std::vector<const Property*> attributes;  // Null for a property that the file lacks.
  for (const char* name :
       {"nx", "ny", "nz", "red", "green", "blue", "confidence", "views", "deviation"}) {
    const auto property = std::ranges::find(vertex_properties_, name, &Property::name);
    attributes.push_back(property == vertex_properties_.end() ? nullptr : &*property);
  }
  std::vector<CloudPoint> points;
  ForEachRecordBatch(point_count, vertex_bytes_, [&](const char* bytes, size_t batch_size) {
    points.resize(batch_size);
    ParallelForBatched(batch_size, [&](size_t index) {
      const char* record = bytes + index * vertex_bytes_;
      const auto read_attribute = [&](int i) {
        return attributes[i] != nullptr ? attributes[i]->ReadValue(record) : 0;
      };
      const auto to_byte = [](double value) {
        return static_cast<uint8_t>(std::min(255.0, std::max(0.0, value)));
      };
      CloudPoint& point = points[index];
      point.confidence = to_byte(255 * read_attribute(6) + 0.5);
      point.view_count = to_byte(read_attribute(7));
      point.stddev = static_cast<float>(read_attribute(8));
      for (int i = 0; i < 3; ++i) {
        point.position[i] =
            static_cast<float>(vertex_properties_[i].ReadValue(record) - local_origin_[i]);
        point.normal[i] = static_cast<float>(read_attribute(i));
        point.color[i] = to_byte(read_attribute(3 + i));
      }
    });
    std::ranges::for_each(points, std::cref(callback));
  });
}

void PlyReader::ForEachFaceBatch(const std::function<void(std::span<const Mesh::Face>)>& callback) {
  std::vector<Mesh::Face> faces;
  ForEachRecordBatch(face_count_, face_bytes_, [&](const char* bytes, size_t batch_size) {
    faces.resize(batch_size);
    for (size_t i = 0; i < batch_size; ++i) {
      const char* index_list = bytes + i * face_bytes_ + *index_list_offset_bytes_;
      std::memcpy(faces[i].data(), index_list + 1, sizeof(Mesh::Face));
      if (index_list[0] != 3 || std::ranges::max(faces[i]) >= vertex_count_)
        ThrowError("a face is not a triangle, or has a vertex index out of range");
    }
    callback(faces);
  });
}

void PlyReader::WriteAsciiCopy(const Path& output_path) {
  WriteFile(output_path, [&](std::ostream& stream) {
    stream << "ply\nformat ascii 1.0\n";
    if (!retained_header_.contains(kGeneratorTag)) stream << FormatHeaderComments({}, "comment ");
    stream << retained_header_;
    if (face_count_ > 0)
      stream << std::format("element face {}\nproperty list uchar int vertex_indices\n",
                            face_count_);
    stream << "end_header\n";
    ForEachRecordBatch(vertex_count_, vertex_bytes_, [&](const char* bytes, size_t batch_size) {
      WriteRecordsInParallel(stream, batch_size, [&](size_t index, BufferedWriter& writer) {
        for (const Property& property : vertex_properties_) {
          const double value = property.ReadValue(bytes + index * vertex_bytes_);
          if (property.type_index == kPlyFloatIndex) writer.WriteText(static_cast<float>(value));
          if (property.type_index == kPlyDoubleIndex) writer.WriteText(value);
          if (property.type_index > kPlyDoubleIndex) writer.WriteText(static_cast<int64_t>(value));
          writer.WriteBinary(&property == &vertex_properties_.back() ? '\n' : ' ');
        }
      });
    });
    ForEachFaceBatch([&](std::span<const Mesh::Face> faces) {
      WriteRecordsInParallel(stream, faces.size(), [&](size_t i, BufferedWriter& writer) {
        writer.WriteText("3 ", faces[i][0], " ", faces[i][1], " ", faces[i][2], "\n");
      });
    });
  });
}

}  // namespace relievo
