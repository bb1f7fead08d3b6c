#include "relievo/fusion/mesh_agreement.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "relievo/core/hash.h"
#include "relievo/core/parallel.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

// In ascending order of precedence among views.
enum class SampleEvidence { kNone, kOccluded, kFreeSpace, kConfirmed };

struct MeshSample {
  Eigen::Vector3d position, normal;
  double face_size;
  SampleEvidence evidence = SampleEvidence::kNone;
  double footprint = INFINITY;  // The smallest among the views that confirm it.
};

struct MeshSampleSet {
  std::vector<MeshSample> samples;
  Eigen::AlignedBox3d bounds;
};

double ComputeFaceSize(std::span<const Eigen::Vector3d> positions, const Mesh::Face& face) {
  const auto [a, b, c] = face;
  return std::sqrt((positions[b] - positions[a]).cross(positions[c] - positions[a]).norm());
}

// The weight of a face is the root of its area, so that neither a few large added faces, such as a
// base, nor a small, finely tessellated addition outweighs the measured surface.
std::vector<Mesh::Face> SampleFaces(std::span<const Eigen::Vector3d> positions,
                                    std::span<const Mesh::Face> faces) {
  constexpr size_t kSampleCount = 2048;
  double total_size = 0, cumulative_size = 0;
  for (const Mesh::Face& face : faces) total_size += ComputeFaceSize(positions, face);
  std::vector<Mesh::Face> sampled_faces;
  for (const Mesh::Face& face : faces) {
    cumulative_size += ComputeFaceSize(positions, face);
    while (sampled_faces.size() < kSampleCount &&
           (sampled_faces.size() + 0.5) * total_size < kSampleCount * cumulative_size)
      sampled_faces.push_back(face);
  }
  return sampled_faces;
}

MeshSampleSet CreateMeshSamples(std::span<const Eigen::Vector3d> positions,
                                std::span<const Mesh::Face> sampled_faces,
                                const PointTransform& world_from_mesh) {
  MeshSampleSet sample_set;
  sample_set.samples.reserve(sampled_faces.size());
  for (uint32_t i = 0; i < sampled_faces.size(); ++i) {
    const Mesh::Face& face = sampled_faces[i];
    const std::array corners = {world_from_mesh(positions[face[0]]),
                                world_from_mesh(positions[face[1]]),
                                world_from_mesh(positions[face[2]])};
    const Eigen::Vector3d edge_u = corners[1] - corners[0], edge_v = corners[2] - corners[0];
    Eigen::Vector2d uv(HashUint32(2 * i + 1) * 0x1p-32, HashUint32(2 * i + 2) * 0x1p-32);
    if (uv.sum() > 1) uv = Eigen::Vector2d::Ones() - uv;
    sample_set.samples.push_back({corners[0] + uv.x() * edge_u + uv.y() * edge_v,
                                  edge_u.cross(edge_v).normalized(),
                                  ComputeFaceSize(corners, {0, 1, 2})});
    sample_set.bounds.extend(sample_set.samples.back().position);
  }
  return sample_set;
}

void AddViewEvidence(const View& view, const Image<float>& depth_map, MeshSampleSet& sample_set) {
  constexpr double kNoiseFootprints = 2, kDeviationPerFaceSize = 0.1, kMinIncidenceCosine = 0.3;
  const PinholeCamera& camera = view.camera;
  if (!camera.IntersectsFrustum(view.cam_from_world * sample_set.bounds.center().eval(),
                                sample_set.bounds.diagonal().norm() / 2))
    return;
  const Eigen::Vector3d camera_center = view.cam_from_world.Center();
  for (MeshSample& sample : sample_set.samples) {
    const Eigen::Vector3d point_in_cam = view.cam_from_world * sample.position;
    if (!camera.IsInFrustum(point_in_cam)) continue;
    const Eigen::Vector2i pixel = camera.Project(point_in_cam).cast<int>();
    const double depth = depth_map.AtClamped(pixel.x(), pixel.y());
    if (!(depth > 0)) continue;
    const Eigen::Vector3d ray = sample.position - camera_center;
    // Approximates the distance from the plane of the face; positive if the depth is behind it.
    const double distance =
        (depth / point_in_cam.z() - 1) *
        std::max(std::abs(ray.dot(sample.normal)), kMinIncidenceCosine * ray.norm());
    const double footprint = depth / camera.fx;
    const double tolerance =
        kNoiseFootprints * footprint +
        std::min(kDeviationPerFaceSize * sample.face_size, kMaxRelativeMeshDeviation * depth);
    if (std::abs(distance) <= tolerance) {
      sample.evidence = SampleEvidence::kConfirmed;
      sample.footprint = std::min(sample.footprint, footprint);
    } else {
      sample.evidence = std::max(
          sample.evidence, distance > 0 ? SampleEvidence::kFreeSpace : SampleEvidence::kOccluded);
    }
  }
}

MeshAgreement SummarizeEvidence(const MeshSampleSet& sample_set) {
  MeshAgreement agreement{.sample_count = static_cast<int>(sample_set.samples.size())};
  std::vector<double> footprints;
  for (const MeshSample& sample : sample_set.samples) {
    if (sample.evidence == SampleEvidence::kConfirmed) footprints.push_back(sample.footprint);
    if (sample.evidence == SampleEvidence::kFreeSpace) ++agreement.free_space_count;
    if (sample.evidence == SampleEvidence::kOccluded) ++agreement.occluded_count;
  }
  if (footprints.empty()) return agreement;
  agreement.confirmed_count = static_cast<int>(footprints.size());
  agreement.footprint = ComputeMedian(std::move(footprints));
  agreement.bounds = sample_set.bounds;
  return agreement;
}

}  // namespace

double MeshAgreement::GetConfirmedFraction() const {
  return 1.0 * confirmed_count / std::max(1, confirmed_count + free_space_count + occluded_count);
}

bool MeshAgreement::IsTooSmall() const {
  constexpr double kMinExtentFootprints = 16;
  return bounds.diagonal().norm() < kMinExtentFootprints * footprint;
}

bool MeshAgreement::DeviatesOnBothSides() const {
  constexpr double kMaxCountPerConfirmed = 0.25;
  return std::min(free_space_count, occluded_count) > kMaxCountPerConfirmed * confirmed_count;
}

bool MeshAgreement::IsConsistent() const {
  // The back and the base of a closed mesh are occluded or out of view, and may be most of it.
  constexpr double kMinConfirmedFractionOfAll = 0.1;
  const double min_confirmed_fraction = DeviatesOnBothSides() ? 0.4 : 0.25;
  return GetConfirmedFraction() >= min_confirmed_fraction &&
         confirmed_count >= kMinConfirmedFractionOfAll * sample_count &&
         free_space_count <= confirmed_count && !IsTooSmall();
}

std::vector<MeshAgreement> ComputeMeshAgreements(std::span<const Eigen::Vector3d> positions,
                                                 std::span<const Mesh::Face> faces,
                                                 std::span<const PointTransform> world_from_mesh,
                                                 const ViewSource& source, Progress& progress) {
  const std::vector<Mesh::Face> sampled_faces = SampleFaces(positions, faces);
  const auto hypothesis_count = static_cast<int>(world_from_mesh.size());
  std::vector<MeshSampleSet> sample_sets(hypothesis_count);
  ParallelFor(hypothesis_count, [&](int i) {
    sample_sets[i] = CreateMeshSamples(positions, sampled_faces, world_from_mesh[i]);
  });
  for (int view_index = 0; view_index < std::ssize(source.GetViews()); ++view_index) {
    const Image<float> depth_map = source.ReadDepthChannel(view_index);
    ParallelFor(hypothesis_count, [&](int i) {
      AddViewEvidence(source.GetViews()[view_index], depth_map, sample_sets[i]);
    });
    progress.Advance(/*is_cached=*/false);
  }
  std::vector<MeshAgreement> agreements(hypothesis_count);
  std::ranges::transform(sample_sets, agreements.begin(), SummarizeEvidence);
  return agreements;
}

bool IsMeshDisplaced(std::span<const Eigen::Vector3d> positions, std::span<const Mesh::Face> faces,
                     const PointTransform& world_from_mesh, const MeshAgreement& agreement,
                     const ViewSource& source) {
  constexpr double kMinGain = 1.1;
  if (!agreement.DeviatesOnBothSides()) return false;
  const Eigen::Translation3d world_from_centered(agreement.bounds.center());
  const double typical_radius = agreement.bounds.diagonal().norm() / 4;
  std::vector<PointTransform> probes;
  const auto add_probe = [&](const Eigen::Isometry3d& motion) {
    probes.emplace_back(
        [&world_from_mesh, motion](const Eigen::Vector3d& position) -> Eigen::Vector3d {
          return motion * world_from_mesh(position);
        });
  };
  for (const double step_footprints : {-64, -16, -4, 4, 16, 64}) {
    const double step = step_footprints * agreement.footprint;
    for (int axis = 0; axis < 3; ++axis) {
      const Eigen::Vector3d direction = Eigen::Vector3d::Unit(axis);
      add_probe(Eigen::Isometry3d(Eigen::Translation3d(step * direction)));
      add_probe(world_from_centered * Eigen::AngleAxisd(step / typical_radius, direction) *
                world_from_centered.inverse());
    }
  }
  Progress no_progress;
  return std::ranges::any_of(ComputeMeshAgreements(positions, faces, probes, source, no_progress),
                             [&](const MeshAgreement& probe) {
                               return probe.confirmed_count > kMinGain * agreement.confirmed_count;
                             });
}

}  // namespace relievo
