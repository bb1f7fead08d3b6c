#pragma once

#include <Eigen/Core>
#include <array>
#include <span>
#include <vector>

namespace relievo {

// The parameters of a group share one prior standard deviation.
enum VariationGroup {
  kZoomGroup,
  kOffsetGroup,
  kRadialGroup,
  kShutterRotationGroup,
  kReadoutGroup,
  kGroupCount
};
using GroupStddevs = std::array<double, kGroupCount>;

// The likelihood of the tested parameters y of one image cluster, with all others marginalized, is
// proportional to exp(-y^T * hessian * y / 2 - gradient^T * y).
struct VariationLikelihood {
  struct Parameter {
    int image_index;
    VariationGroup group;
  };

  Eigen::MatrixXd hessian;
  Eigen::VectorXd gradient;
  std::vector<Parameter> parameters;
};

// Returns, per image, the zero-mean Gaussian prior with the highest marginal likelihood. Either all
// images have the same prior, or a few have their own zoom and principal point. Unless
// `is_linearization_accurate`, the latter is considered only if the former frees nothing.
std::vector<GroupStddevs> MaximizeEvidence(std::span<const VariationLikelihood> likelihoods,
                                           int image_count, bool is_linearization_accurate);

}  // namespace relievo
