#pragma once

#include <functional>
#include <memory>

#include "relievo/core/descriptors.h"
#include "relievo/stereo/cost_source.h"

namespace relievo {

struct DecisionNetwork;

// `kLearnedAccurate` runs on the CPU backend only.
enum class CostKind { kNcc, kCensus, kSad, kSsd, kLearned, kLearnedAccurate };

// Computes a descriptor for each pixel of an image.
using DescriptorFunction = std::function<DenseDescriptors(const GrayImage&)>;

enum class StereoSide { kLeft, kRight };

// The matching costs of a rectified pair at one pyramid level, with either image as the reference.
// In both cases a label is the disparity: left x minus right x.
class RectifiedCosts {
 public:
  // `describe` is required for `CostKind::kLearned` only, and `decision_network`, which must
  // outlive this object, for `CostKind::kLearnedAccurate` only.
  RectifiedCosts(const GrayImage& left, const GrayImage& right, CostKind kind,
                 const DescriptorFunction& describe = {},
                 const DecisionNetwork* decision_network = nullptr);
  ~RectifiedCosts();

  const CostSource& GetCostSource(StereoSide reference_side) const;

 private:
  class ViewCostSource;
  std::unique_ptr<ViewCostSource> left_;
  std::unique_ptr<ViewCostSource> right_;
};

// Each backend overloads this factory for its image type.
inline RectifiedCosts MakeRectifiedCosts(const GrayImage& left, const GrayImage& right,
                                         CostKind kind, const DescriptorFunction& describe = {},
                                         const DecisionNetwork* decision_network = nullptr) {
  return {left, right, kind, describe, decision_network};
}

}  // namespace relievo
