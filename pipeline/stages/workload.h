#pragma once

#include <span>

#include "pipeline/input/input_image.h"
#include "pipeline/runtime/stage.h"

namespace relievo {

struct MultispectralInput;

// A cost that is linear in the size of the input. The stages' coefficients are measured by
// tools/bench/estimates.py.
struct LinearCost {
  double per_image = 0;
  double per_megapixel = 0;
  double per_matching_megapixel = 0;  // At the dense matching resolution.
};

// The size of a job, computed from the image headers and the options alone.
struct Workload {
  Workload(std::span<const InputImage> input_images, const MultispectralInput* multispectral_input,
           const ReconstructOptions& reconstruct_options);

  double EvaluateCost(const LinearCost& cost) const;
  // The memory that the job holds throughout, mostly for the sparse model.
  size_t GetResidentBytes() const;

  std::span<const InputImage> images;
  const MultispectralInput* multispectral;  // Null for ordinary images.
  const ReconstructOptions& options;

  double weighted_image_count = 0;  // An image below one megapixel counts as less than one.
  double megapixel_count = 0;
  double matching_megapixel_count = 0;
  size_t max_matching_pixel_count = 0;
  bool may_be_georeferenced = false;
};

}  // namespace relievo
