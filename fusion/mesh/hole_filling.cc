#include "fusion/mesh/hole_filling.h"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "fusion/mesh/topology.h"
#include "relievo/core/parallel.h"

namespace relievo {
namespace {

using VertexLoop = std::vector<uint32_t>;

// Returns the normal of the polygon `loop`, scaled by twice its area.
Eigen::Vector3f ComputeLoopAreaNormal(const Mesh& mesh, const VertexLoop& loop) {
  Eigen::Vector3f sum = Eigen::Vector3f::Zero();
  for (size_t i = 2; i < loop.size(); ++i)
    sum += mesh.ComputeAreaNormal({loop[0], loop[i - 1], loop[i]});
  return sum;
}

std::vector<BoundaryLoop> FindBoundaryLoops(const Mesh& mesh, const CornerTable& corner_table) {
  std::vector<uint32_t> boundary_corners = corner_table.FindBoundaryCorners();
  std::vector<BoundaryLoop> loops;
  for (uint32_t start_vertex = 0; start_vertex < boundary_corners.size(); ++start_vertex) {
    if (boundary_corners[start_vertex] == CornerTable::kInvalidIndex) continue;
    BoundaryLoop& loop = loops.emplace_back();
    Eigen::Vector3f normal_sum = Eigen::Vector3f::Zero();
    for (uint32_t vertex = start_vertex; boundary_corners[vertex] != CornerTable::kInvalidIndex;) {
      loop.vertices.push_back(vertex);
      normal_sum += mesh.ComputeAreaNormal(mesh.faces[boundary_corners[vertex] / 3]).normalized();
      vertex = corner_table.GetNextVertex(
          std::exchange(boundary_corners[vertex], CornerTable::kInvalidIndex));
    }
    std::ranges::reverse(loop.vertices);
    const Eigen::Vector3f mean_normal = normal_sum / static_cast<float>(loop.vertices.size());
    loop.is_outer =
        ComputeLoopAreaNormal(mesh, loop.vertices).normalized().dot(mean_normal) < -0.1F;
  }
  return loops;
}

// The orthographic projection of a loop along its normal.
class ProjectedPolygon {
 public:
  ProjectedPolygon(const Mesh& mesh, const VertexLoop& loop) {
    const Eigen::Vector3f normal = ComputeLoopAreaNormal(mesh, loop).normalized();
    const Eigen::Vector3f u = normal.isZero() ? normal : normal.unitOrthogonal(),
                          v = normal.cross(u);
    for (const uint32_t vertex : loop) {
      const Eigen::Vector3f offset = mesh.GetVertex(vertex) - mesh.GetVertex(loop[0]);
      points_.emplace_back(offset.dot(u), offset.dot(v));
    }
  }

  // Returns true if the segment between points `a` and `b` is inside the polygon.
  bool IsInternalDiagonal(size_t a, size_t b) const {
    if (!IsInInteriorAngle(a, b) || !IsInInteriorAngle(b, a)) return false;
    for (size_t c = 0; c < points_.size(); ++c) {
      const size_t d = (c + 1) % points_.size();
      if (c == a || c == b || d == a || d == b) continue;
      if (IsLeft(a, b, c) != IsLeft(a, b, d) && IsLeft(c, d, a) != IsLeft(c, d, b)) return false;
    }
    return true;
  }

 private:
  // Returns true if `point` is left of the line from `start` to `end`, at an angle whose sine
  // exceeds `min_sine`.
  bool IsLeft(size_t start, size_t end, size_t point, float min_sine = 0) const {
    const Eigen::Vector2f a = points_[end] - points_[start], b = points_[point] - points_[start];
    return a.x() * b.y() - a.y() * b.x() > min_sine * a.norm() * b.norm();
  }
  // Returns true if the direction from `apex` to `point` is inside the interior angle at `apex`.
  bool IsInInteriorAngle(size_t apex, size_t point) const {
    constexpr float kMinSine = 0.1F;  // Rejects sliver triangles.
    const size_t next = (apex + 1) % points_.size(),
                 previous = (apex + points_.size() - 1) % points_.size();
    const bool is_left_of_next = IsLeft(apex, next, point, kMinSine);
    const bool is_right_of_previous = IsLeft(apex, point, previous, kMinSine);
    return IsLeft(apex, next, previous) ? is_left_of_next && is_right_of_previous
                                        : is_left_of_next || is_right_of_previous;
  }

  std::vector<Eigen::Vector2f> points_;
};

// Triangulates one boundary loop by splitting it recursively at the chord with the lowest ratio of
// length to arc length. The patch is a separate mesh whose first vertices are those of the loop.
class HoleTriangulator {
 public:
  HoleTriangulator(const Mesh& mesh, const CornerTable& corner_table, const VertexLoop& boundary,
                   bool should_refine)
      : corner_table_(corner_table), boundary_(boundary), should_refine_(should_refine) {
    std::vector<VertexLoop> pending_loops(1);
    for (const uint32_t vertex : boundary)
      pending_loops[0].push_back(AddVertex(mesh.GetVertex(vertex), 0, patch_));
    while (!pending_loops.empty()) {
      const VertexLoop loop = std::move(pending_loops.back());
      pending_loops.pop_back();
      SplitLoop(loop, pending_loops);
    }
    SmoothInteriorVertices();
  }

  Mesh ReleasePatch() { return std::move(patch_); }

 private:
  struct Chord {
    float length_ratio;  // Chord length divided by the length of the shorter arc.
    size_t start, end;   // Indices into the loop.
  };

  // Returns true if the patch or the mesh has an edge between patch vertices `a` and `b`.
  bool HasEdge(uint32_t a, uint32_t b) const {
    return chord_edges_.contains(std::minmax(a, b)) ||
           (std::max(a, b) < boundary_.size() &&
            (corner_table_.FindHalfEdgeFace(boundary_[a], boundary_[b]) ||
             corner_table_.FindHalfEdgeFace(boundary_[b], boundary_[a])));
  }

  // `arc_lengths` holds the cumulative edge lengths of `loop`, from 0 to its perimeter.
  std::optional<Chord> FindBestChord(const VertexLoop& loop,
                                     const std::vector<float>& arc_lengths) const {
    constexpr size_t kMaxEndpointCount = 24;
    const size_t vertex_count = loop.size();
    const size_t stride = (vertex_count + kMaxEndpointCount - 1) / kMaxEndpointCount;
    std::vector<Chord> chords;
    for (size_t start = 0; start < vertex_count; start += stride) {
      for (size_t end = start + std::max<size_t>(stride, 2); end < vertex_count; end += stride) {
        if (end + 2 > start + vertex_count) continue;
        const float arc_length =
            std::min(arc_lengths[end] - arc_lengths[start],
                     arc_lengths.back() - arc_lengths[end] + arc_lengths[start]);
        chords.push_back({(patch_.GetVertex(loop[end]) - patch_.GetVertex(loop[start])).norm() /
                              (arc_length + 1e-20F),
                          start, end});
      }
    }
    std::ranges::sort(chords, {}, [](const Chord& chord) {
      return std::tie(chord.length_ratio, chord.start, chord.end);
    });
    const ProjectedPolygon polygon(patch_, loop);
    // The projection of a non-planar loop can self-intersect; the second pass accepts any chord.
    for (const bool should_be_internal : {true, false}) {
      for (const Chord& chord : chords) {
        if (!HasEdge(loop[chord.start], loop[chord.end]) &&
            (!should_be_internal || polygon.IsInternalDiagonal(chord.start, chord.end)))
          return chord;
      }
    }
    return std::nullopt;
  }

  // Appends the two halves of `loop` to `pending_loops`, or triangulates it if it cannot be split.
  void SplitLoop(const VertexLoop& loop, std::vector<VertexLoop>& pending_loops) {
    constexpr float kMaxSegmentCount = 16;  // Makes the center of a large patch coarser.
    const size_t vertex_count = loop.size();
    if (vertex_count == 3) return patch_.faces.push_back({loop[0], loop[1], loop[2]});
    std::vector<float> arc_lengths(vertex_count + 1);
    for (size_t i = 0; i < vertex_count; ++i) {
      arc_lengths[i + 1] =
          arc_lengths[i] +
          (patch_.GetVertex(loop[(i + 1) % vertex_count]) - patch_.GetVertex(loop[i])).norm();
    }
    const std::optional<Chord> chord = FindBestChord(loop, arc_lengths);
    if (!chord) return AddTriangleFan(loop);

    const auto [length_ratio, start, end] = *chord;
    const Eigen::Vector3f start_position = patch_.GetVertex(loop[start]);
    const Eigen::Vector3f chord_vector = patch_.GetVertex(loop[end]) - start_position;
    // The chord has fewer edges than either arc, so both halves have fewer vertices than `loop`.
    const float max_segment_count =
        std::min<float>(std::min(end - start, vertex_count - end + start) - 1, kMaxSegmentCount);
    const int segment_count = static_cast<int>(
        should_refine_
            ? std::clamp(chord_vector.norm() * vertex_count / (arc_lengths.back() + 1e-20F), 1.0F,
                         max_segment_count)
            : 1);
    VertexLoop path = {loop[start]};
    for (int i = 1; i <= segment_count; ++i) {
      path.push_back(i == segment_count
                         ? loop[end]
                         : AddVertex(start_position + chord_vector * i / segment_count, 0, patch_));
      chord_edges_.insert(std::minmax(path[i - 1], path[i]));
    }
    VertexLoop& first_half =
        pending_loops.emplace_back(loop.begin() + start + 1, loop.begin() + end);
    first_half.insert(first_half.end(), path.rbegin(), path.rend());
    path.insert(path.end(), loop.begin() + end + 1, loop.end());
    path.insert(path.end(), loop.begin(), loop.begin() + start);
    pending_loops.push_back(std::move(path));
  }

  void AddTriangleFan(const VertexLoop& loop) {
    const uint32_t center_vertex = AddVertex(patch_.GetVertex(loop[0]), 0, patch_);
    for (size_t i = 0; i < loop.size(); ++i)
      patch_.faces.push_back({loop[i], loop[(i + 1) % loop.size()], center_vertex});
  }

  // Laplacian smoothing with the boundary fixed.
  void SmoothInteriorVertices() {
    constexpr int kIterationCount = 12;
    const CornerTable patch_corners(patch_);
    for (int iteration = 0; iteration < kIterationCount; ++iteration) {
      for (size_t vertex = boundary_.size(); vertex < patch_.positions.size(); ++vertex) {
        Eigen::Vector3f sum = Eigen::Vector3f::Zero();
        for (const uint32_t corner : patch_corners.GetCorners(vertex))
          sum += patch_.GetVertex(patch_corners.GetNextVertex(corner));
        Eigen::Vector3f::Map(patch_.positions[vertex].data()) =
            sum / patch_corners.GetCorners(vertex).size();
      }
    }
  }

  const CornerTable& corner_table_;
  const VertexLoop& boundary_;
  bool should_refine_;
  Mesh patch_;
  std::set<std::pair<uint32_t, uint32_t>> chord_edges_;
};

}  // namespace

std::vector<HolePatch> FillHoles(const std::function<bool(const BoundaryLoop&)>& should_fill,
                                 bool should_refine, Mesh& mesh) {
  const CornerTable corner_table(mesh);
  std::vector<BoundaryLoop> loops = FindBoundaryLoops(mesh, corner_table);
  std::erase_if(loops, std::not_fn(should_fill));
  std::vector<Mesh> patch_meshes(loops.size());
  ParallelFor(static_cast<int>(loops.size()), [&](int i) {
    patch_meshes[i] =
        HoleTriangulator(mesh, corner_table, loops[i].vertices, should_refine).ReleasePatch();
  });
  std::vector<HolePatch> patches;
  for (size_t i = 0; i < loops.size(); ++i) {
    HolePatch patch{mesh.faces.size(), 0, static_cast<uint32_t>(mesh.positions.size())};
    std::vector<uint32_t>& vertex_remap = loops[i].vertices;  // From patch to mesh indices.
    while (vertex_remap.size() < patch_meshes[i].positions.size()) {
      vertex_remap.push_back(
          AddVertex(patch_meshes[i].GetVertex(vertex_remap.size()), vertex_remap[0], mesh));
      if (!mesh.is_interpolated.empty()) mesh.is_interpolated.back() = 1;
    }
    for (const auto [a, b, c] : patch_meshes[i].faces)
      mesh.faces.push_back({vertex_remap[a], vertex_remap[b], vertex_remap[c]});
    patch.end_face = mesh.faces.size();
    patch.end_vertex = static_cast<uint32_t>(mesh.positions.size());
    patches.push_back(patch);
  }
  return patches;
}

}  // namespace relievo
