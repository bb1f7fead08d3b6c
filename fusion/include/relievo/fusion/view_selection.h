#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/core/view.h"
#include "relievo/fusion/color_vector.h"

// View selection and color correction on a graph. A node is a small surface element: a triangle of
// a textured mesh or a cell of an orthomosaic.

namespace relievo {

// A view in which a node is visible.
struct ViewCandidate {
  int view_index = -1;
  float quality = 0;  // Positive; only ratios are meaningful.
  Color color{};      // Mean color of the node in this view.
};

// The best candidate views of a node, in descending order of quality.
class ViewCandidateList {
 public:
  static constexpr int kCapacity = 6;

  // Returns true if `Insert` would keep a candidate of this `quality`.
  bool AcceptsQuality(float quality) const { return quality > candidates_.back().quality; }
  // Inserts `candidate` in order. If the list is full, the lowest quality is discarded.
  void Insert(const ViewCandidate& candidate);
  void Erase(int rank);
  // Returns the candidate for `view_index`, or null if there is none.
  const ViewCandidate* Find(int view_index) const;

  int size() const { return static_cast<int>(end() - begin()); }
  const ViewCandidate& operator[](int rank) const { return candidates_[rank]; }
  const ViewCandidate* begin() const { return candidates_.data(); }
  const ViewCandidate* end() const {
    return std::ranges::find(candidates_, -1, &ViewCandidate::view_index);
  }

 private:
  std::array<ViewCandidate, kCapacity> candidates_;
};

// Indices of the nodes adjacent to a node; -1 marks an unused slot.
using NodeNeighbors = std::array<int, 4>;

// Both members are indexed by node.
struct ViewSelectionGraph {
  std::vector<ViewCandidateList> candidates;
  std::vector<NodeNeighbors> neighbors;
};

// Scores how well `camera` images `point_in_cam`, where `cos_incidence` is the cosine of the angle
// between the surface normal and the direction to the camera. High resolution, a fronto-parallel
// surface and distance from the image border score highest. Returns 0 outside the frustum.
float ComputeViewQuality(const PinholeCamera& camera, const Eigen::Vector3f& point_in_cam,
                         float cos_incidence);

// Returns, for each of `views`, per-channel gains that equalize the colors of overlapping views.
std::vector<ColorVector> EstimateExposureGains(const ViewSelectionGraph& graph,
                                               std::span<const View> views);

// Removes the candidates whose color, multiplied by the view's entry in `gains`, is an outlier
// among the candidates of their node, e.g. because of a moving object.
void RejectPhotometricOutliers(std::span<const ColorVector> gains, ViewSelectionGraph& graph);

// Returns a view index for each node, favoring large connected regions of one view; -1 for a node
// without candidates.
std::vector<int> SelectNodeViews(const ViewSelectionGraph& graph);

// Returns, for each node, the color offset to add after the gain so that colors are continuous
// across the seams between `selected_views`. Offsets decay over about `decay_length_nodes` nodes.
// For a node without a view, the offset is the color interpolated from its neighbors.
std::vector<ColorVector> ComputeSeamLevelingOffsets(const ViewSelectionGraph& graph,
                                                    std::span<const int> selected_views,
                                                    std::span<const ColorVector> gains,
                                                    float decay_length_nodes);

}  // namespace relievo
