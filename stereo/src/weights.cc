#include "relievo/stereo/classifiers.h"
#include "relievo/stereo/pair.h"

namespace relievo {

const Forest& GetCandidateForest() {
  static const Forest forest{
#include "stereo/weights/candidates.inc"
  };
  return forest;
}

const AdditiveSvm& GetCandidateSvm() {
  static constexpr AdditiveSvm kSvm{
#include "stereo/weights/svm.inc"
  };
  return kSvm;
}

const Perceptron& GetCandidateMlp() {
  static const Perceptron mlp{
#include "stereo/weights/mlp.inc"
  };
  return mlp;
}

const ConfidenceCalibration& GetConfidenceCalibration() {
  static constexpr ConfidenceCalibration kCalibration{
#include "stereo/weights/confidence.inc"
  };
  return kCalibration;
}

}  // namespace relievo
