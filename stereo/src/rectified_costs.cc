#include "relievo/stereo/rectified_costs.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "relievo/core/parallel.h"
#include "relievo/core/resample.h"
#include "relievo/stereo/census.h"
#include "relievo/stereo/descriptor_cost.h"
#include "relievo/stereo/median_filter.h"
#include "relievo/stereo/window_cost.h"
#include "stereo/src/decision_cost.h"

namespace relievo {

// One preprocessed image. It is the reference of this cost source and the source of the other view.
class RectifiedCosts::ViewCostSource final : public CostSource {
 public:
  ViewCostSource(const GrayImage& image, CostKind kind, const DescriptorFunction& describe,
                 const DecisionNetwork* decision_network, StereoSide side)
      : kind_(kind),
        side_(side),
        decision_network_(decision_network),
        guide_(ToBytes(image), kFilterRadius) {
    if (kind == CostKind::kCensus) {
      census_ = std::make_unique<CensusImage>(image);
    } else if (kind == CostKind::kLearned) {
      descriptors_ = describe(image);
    } else if (kind == CostKind::kLearnedAccurate) {
      descriptors_ = side == StereoSide::kLeft ? decision_network->compute_left_terms(image)
                                               : decision_network->compute_right_terms(image);
    } else {
      gray_ = PaddedImage<float>(image, kPaddedTileSize);
    }
  }

  void SetSourceView(const ViewCostSource& source_view) { source_view_ = &source_view; }

  const PaddedImage<uint8_t>& GetGuideImage() const override { return guide_; }

  int GetEpipoleOctant(int /*x*/, int /*y*/) const override {
    return side_ == StereoSide::kLeft ? 0 : 4;
  }

  void ComputeCosts(int x, int y, std::span<const int> labels, TileCosts costs) const override {
    std::optional<TileCorrelator> correlator;
    if (kind_ == CostKind::kNcc) correlator.emplace(GetPaddedTile(gray_.pixels(), x, y));
    for (size_t i = 0; i < labels.size(); ++i) {
      const int unclamped_x = side_ == StereoSide::kLeft ? x - labels[i] : x + labels[i];
      const int source_x = std::clamp(unclamped_x, -kTileSize, guide_.width());
      const TileCosts slice = costs.GetSlice(i);
      if (correlator) {
        correlator->ComputeCosts(GetPaddedTile(source_view_->gray_.pixels(), source_x, y), slice);
      } else if (census_) {
        ComputeCensusCosts(*census_, *source_view_->census_, x, y, source_x, slice);
      } else if (kind_ == CostKind::kLearned) {
        ComputeDescriptorCosts(descriptors_, source_view_->descriptors_, x, y, source_x, slice);
      } else if (kind_ == CostKind::kLearnedAccurate) {
        ComputeDecisionCosts(*decision_network_, descriptors_, source_view_->descriptors_, x, y,
                             source_x, slice);
      } else {
        ComputeDifferenceCosts(
            GetPaddedTile(gray_.pixels(), x, y),
            GetPaddedTile(source_view_->gray_.pixels(), source_x, y),
            kind_ == CostKind::kSsd ? DifferenceMetric::kSquared : DifferenceMetric::kAbsolute,
            slice);
      }
      if (source_x < 0) FillOutOfViewCosts(slice, 0, -source_x);
      if (source_x + kTileSize > guide_.width()) {
        FillOutOfViewCosts(slice, guide_.width() - source_x, kTileSize);
      }
    }
  }

 private:
  void FillOutOfViewCosts(TileCosts slice, int begin_x, int end_x) const {
    const int cost = kind_ == CostKind::kLearned           ? kOutOfViewDescriptorCost
                     : kind_ == CostKind::kLearnedAccurate ? kOutOfViewDecisionCost
                                                           : kOutOfViewCost;
    for (int y = 0; begin_x < end_x && y < kTileSize; ++y) {
      std::memset(slice.data + y * slice.row_stride + begin_x, cost, end_x - begin_x);
    }
  }

  CostKind kind_;
  StereoSide side_;
  const DecisionNetwork* decision_network_;
  PaddedImage<uint8_t> guide_;
  PaddedImage<float> gray_;
  std::unique_ptr<CensusImage> census_;
  DenseDescriptors descriptors_;
  const ViewCostSource* source_view_ = nullptr;
};

RectifiedCosts::RectifiedCosts(const GrayImage& left, const GrayImage& right, CostKind kind,
                               const DescriptorFunction& describe,
                               const DecisionNetwork* decision_network) {
  ParallelFor(2, [&](int i) {
    (i == 0 ? left_ : right_) =
        std::make_unique<ViewCostSource>(i == 0 ? left : right, kind, describe, decision_network,
                                         i == 0 ? StereoSide::kLeft : StereoSide::kRight);
  });
  left_->SetSourceView(*right_);
  right_->SetSourceView(*left_);
}

RectifiedCosts::~RectifiedCosts() = default;

const CostSource& RectifiedCosts::GetCostSource(StereoSide reference_side) const {
  return reference_side == StereoSide::kLeft ? *left_ : *right_;
}

}  // namespace relievo
