#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "relievo/core/surface.h"

namespace relievo {

// Ray queries against a mesh. Wraps Embree and hides the differences between its versions 3 and 4.
class RayTracer {
 public:
  struct Hit {
    float distance;  // In multiples of the length of the ray direction.
    uint32_t face_index;
    Eigen::Vector3f normal;  // Unit vector, oriented toward the ray origin.
    float u, v;              // Barycentric coordinates of the face's second and third vertex.
  };

  explicit RayTracer(const Mesh& mesh);
  ~RayTracer();

  // Returns the nearest intersection of the ray from `origin` along `direction`, if there is one.
  std::optional<Hit> CastRay(const Eigen::Vector3f& origin, const Eigen::Vector3f& direction) const;
  // Returns true if the mesh intersects the segment from `start` to `end`.
  bool IsOccluded(const Eigen::Vector3f& start, const Eigen::Vector3f& end) const;

 private:
  struct EmbreeHandles;
  std::unique_ptr<EmbreeHandles> handles_;
};

}  // namespace relievo
