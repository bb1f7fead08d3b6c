#include "pipeline/stages/mesh_frame.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "pipeline/stages/model_rotation.h"
#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/fusion/mesh_agreement.h"

namespace relievo {
namespace {

struct MeshFrameHypothesis {
  Eigen::Affine3d output_from_file;
  std::string description;  // Of the conversion; empty if there is none.
  // Editors convert between z up and y up by default, so these conversions win a tie.
  bool is_conventional = true;
  MeshAgreement agreement;
};

std::string FormatAxisConversion(const Eigen::Matrix3d& rotation) {
  std::string text = "; its";
  for (int row = 0; row < 3; ++row) {
    int column = 0;
    rotation.row(row).cwiseAbs().maxCoeff(&column);
    text += std::format(" {}{}{}", rotation(row, column) < 0 ? "-" : "", "xyz"[column],
                        row < 2 ? "," : " axes are converted to x, y, z");
  }
  return text;
}

// Returns the 24 rotations that map axes to axes, starting with the conventional ones.
std::vector<MeshFrameHypothesis> ListAxisConversions() {
  std::vector<MeshFrameHypothesis> conversions;
  for (int y_index = 0; y_index < 6; ++y_index) {
    for (int x_index = 0; x_index < 6; ++x_index) {
      if (x_index % 3 == y_index % 3) continue;
      const auto get_axis = [](int index) -> Eigen::Vector3d {
        return Eigen::Vector3d::Unit(index % 3) * (index < 3 ? 1 : -1);
      };
      Eigen::Matrix3d rotation;
      rotation << get_axis(x_index), get_axis(y_index), get_axis(x_index).cross(get_axis(y_index));
      conversions.push_back({Eigen::Affine3d(rotation),
                             rotation.isIdentity() ? "" : FormatAxisConversion(rotation),
                             x_index == 0 && rotation(1, 1) >= 0});
    }
  }
  std::ranges::stable_partition(conversions, &MeshFrameHypothesis::is_conventional);
  return conversions;
}

// Appends a variant of each hypothesis, in which `transform` follows its conversion.
void AddHypothesisVariants(const Eigen::Affine3d& transform, std::string_view description,
                           std::vector<MeshFrameHypothesis>& hypotheses) {
  if (transform.matrix().isIdentity()) return;
  for (MeshFrameHypothesis variant : std::vector(hypotheses)) {
    variant.output_from_file = transform * variant.output_from_file;
    variant.description += description;
    hypotheses.push_back(std::move(variant));
  }
}

// In descending order of prior probability.
std::vector<MeshFrameHypothesis> ListMeshFrameHypotheses(const RunContext& context,
                                                         const Placement& placement) {
  const OutputFrame& frame = context.georeference.frame;
  std::vector<MeshFrameHypothesis> conversions = ListAxisConversions();
  if (frame.map_frame) {
    // As in model.glb.
    AddHypothesisVariants(
        Eigen::Affine3d(frame.map_frame->meters_per_unit.cwiseInverse().asDiagonal()),
        "; it is converted from meters", conversions);
  }
  std::vector<Eigen::Vector3d> offsets;
  if (!placement.offset.isZero(0)) offsets.push_back(placement.offset);
  for (const Eigen::Vector3d& offset : {frame.file_offset, Eigen::Vector3d(0, 0, 0)}) {
    if (!std::ranges::contains(offsets, offset)) offsets.push_back(offset);
  }
  std::vector<MeshFrameHypothesis> hypotheses;
  for (const MeshFrameHypothesis& conversion : conversions) {
    for (const Eigen::Vector3d& offset : offsets)
      hypotheses.emplace_back(conversion).output_from_file.pretranslate(offset);
  }
  AddHypothesisVariants(Eigen::Affine3d(GetRequestedRotation(context.options.georeference)),
                        "; it is rotated by --rotate", hypotheses);
  return hypotheses;
}

// Returns the spacing of 32-bit floats at the coordinates of `mesh`, or 0 if they are more precise.
double ComputeFloatSpacing(const ImportedMesh& mesh) {
  float max_coordinate = 0;
  for (const Mesh::Face& face : mesh.faces) {
    const Eigen::Vector3d& position = mesh.positions[face[0]];
    const Eigen::Vector3f rounded_position = position.cast<float>();
    int axis = 0;
    max_coordinate = std::max(max_coordinate, rounded_position.cwiseAbs().maxCoeff(&axis));
    if (rounded_position[axis] != position[axis]) return 0;
  }
  return std::nextafter(max_coordinate, std::numeric_limits<float>::max()) - max_coordinate;
}

// Rounding that displaces the surface by more than a pixel would be textured without complaint.
void CheckMeshPrecision(const Path& path, const ImportedMesh& mesh,
                        const MeshAgreement& agreement) {
  constexpr double kMaxSpacingFootprints = 2;
  const double spacing = ComputeFloatSpacing(mesh);
  if (!(spacing > kMaxSpacingFootprints * agreement.footprint)) return;
  throw Error(
      "--mesh: the coordinates of {} are rounded to multiples of {}, because they are too large "
      "for 32-bit floats; a matched pixel measures {:.2g}. Edit coordinates that exclude the "
      "offset, as `relievo export --to obj` writes them",
      path.string(), spacing, agreement.footprint);
}

Error MakeMeshMismatchError(const Path& path, const MeshAgreement& agreement) {
  const auto to_percent = [&](int count) {
    return 100 * count / std::max(1, agreement.sample_count);
  };
  const int unseen_count = agreement.sample_count - agreement.confirmed_count -
                           agreement.free_space_count - agreement.occluded_count;
  const std::string evidence =
      agreement.IsTooSmall()
          ? "it is only a few pixels wide"
          : std::format(
                "at best, {}% of it is on the measured surface, {}% in front of it, {}% behind it "
                "and {}% out of view",
                to_percent(agreement.confirmed_count), to_percent(agreement.free_space_count),
                to_percent(agreement.occluded_count), to_percent(unseen_count));
  return Error(
      "--mesh: {} does not fit the scene: {}. It must come from a run with the same cameras and "
      "georeference, and must not be moved, rotated or scaled in the editor",
      path.string(), evidence);
}

const MeshFrameHypothesis& SelectMeshFrame(const Path& path,
                                           std::span<const MeshFrameHypothesis> hypotheses) {
  constexpr double kMinFractionMargin = 0.05;
  const auto is_refuted = [&](const MeshAgreement& agreement) {
    return std::ranges::any_of(hypotheses, [&](const MeshFrameHypothesis& other) {
      return other.agreement.IsConsistent() &&
             other.agreement.confirmed_count > agreement.confirmed_count &&
             other.agreement.GetConfirmedFraction() >
                 agreement.GetConfirmedFraction() + kMinFractionMargin;
    });
  };
  std::vector<const MeshFrameHypothesis*> candidates;
  for (const MeshFrameHypothesis& hypothesis : hypotheses) {
    if (!hypothesis.agreement.IsConsistent() || is_refuted(hypothesis.agreement)) continue;
    if (hypothesis.is_conventional) return hypothesis;
    candidates.push_back(&hypothesis);
  }
  if (candidates.size() == 1) return *candidates[0];
  throw Error(
      "--mesh: the axes of {} are ambiguous, since {} conversions fit the scene; export it with "
      "the "
      "forward and up axes of its import",
      path.string(), candidates.size());
}

}  // namespace

Mesh TransformEditedMeshToModel(const RunContext& context, ImportedMesh mesh) {
  const Path& path = *context.options.mesh.edited_mesh_path;
  const OutputFrame& frame = context.georeference.frame;
  std::vector<MeshFrameHypothesis> hypotheses = ListMeshFrameHypotheses(context, mesh.placement);
  std::vector<PointTransform> world_from_file;
  world_from_file.reserve(hypotheses.size());
  for (const MeshFrameHypothesis& hypothesis : hypotheses) {
    world_from_file.emplace_back([&](const Eigen::Vector3d& position) -> Eigen::Vector3d {
      return frame.origin + frame.OutputToModel(hypothesis.output_from_file * position);
    });
  }
  const std::vector<MeshAgreement> agreements = ComputeMeshAgreements(
      mesh.positions, mesh.faces, world_from_file, *context.filtered_depth, context.log);
  const MeshAgreement& best_agreement =
      *std::ranges::max_element(agreements, {}, &MeshAgreement::confirmed_count);
  if (best_agreement.sample_count == 0)
    throw Error("--mesh: {} has no face with an area", path.string());
  CheckMeshPrecision(path, mesh, best_agreement);
  if (std::ranges::none_of(agreements, &MeshAgreement::IsConsistent))
    throw MakeMeshMismatchError(path, best_agreement);
  for (size_t i = 0; i < hypotheses.size(); ++i) hypotheses[i].agreement = agreements[i];
  const MeshFrameHypothesis& hypothesis = SelectMeshFrame(path, hypotheses);
  if (IsMeshDisplaced(mesh.positions, mesh.faces, world_from_file[&hypothesis - hypotheses.data()],
                      hypothesis.agreement, *context.filtered_depth))
    throw MakeMeshMismatchError(path, hypothesis.agreement);
  context.log.LogInfo(
      std::format("{}: the depth maps confirm {}% of the mesh{}", path.string(),
                  100 * hypothesis.agreement.confirmed_count / hypothesis.agreement.sample_count,
                  hypothesis.description));

  Mesh model_mesh{.positions = std::vector<std::array<float, 3>>(mesh.positions.size()),
                  .faces = std::move(mesh.faces)};
  ParallelForBatched(mesh.positions.size(), [&](size_t i) {
    Eigen::Vector3f::Map(model_mesh.positions[i].data()) =
        frame.OutputToModel(hypothesis.output_from_file * mesh.positions[i]).cast<float>();
  });
  return model_mesh;
}

}  // namespace relievo
