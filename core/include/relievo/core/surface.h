#pragma once

#include <Eigen/Geometry>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace relievo {

// Point and vertex positions are offsets from an origin stored in double precision, because float
// has a resolution of only 0.5 m at UTM northings.

struct CloudPoint {
  std::array<float, 3> position;
  std::array<float, 3> normal;
  std::array<uint8_t, 3> color;
  uint8_t confidence;              // From 0 to 255.
  float stddev;                    // Standard deviation of the surface distance, in scene units.
  uint8_t view_count;              // Number of consistent views.
  std::array<uint8_t, 3> padding;  // Explicit, so that cache files hold no indeterminate bytes.
};

struct Mesh {
  using Face = std::array<uint32_t, 3>;  // Counterclockwise when viewed from outside.

  Eigen::Vector3f GetVertex(size_t vertex_index) const {
    return Eigen::Vector3f(positions[vertex_index].data());
  }
  Eigen::Vector3f ComputeCentroid(const Face& face) const {
    return (GetVertex(face[0]) + GetVertex(face[1]) + GetVertex(face[2])) / 3;
  }
  // Returns the normal of `face`, with a length of twice its area.
  Eigen::Vector3f ComputeAreaNormal(const Face& face) const {
    return (GetVertex(face[1]) - GetVertex(face[0])).cross(GetVertex(face[2]) - GetVertex(face[0]));
  }

  std::vector<std::array<float, 3>> positions;
  std::vector<Face> faces;
  // Optional attributes: each is either empty or has one entry per vertex.
  std::vector<std::array<uint8_t, 3>> colors;
  std::vector<uint8_t> is_interpolated;  // 1 if the vertex comes from hole filling.
};

// The faces of a textured model that use the same texture atlas.
struct TexturedSubmesh {
  Mesh mesh;
  std::vector<std::array<float, 2>> uvs;  // In [0, 1], with the origin at the top left.
  std::string texture_jpeg;               // The JPEG-encoded atlas.
};
using TexturedModel = std::vector<TexturedSubmesh>;

}  // namespace relievo
