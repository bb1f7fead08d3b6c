#include "pipeline/stages/workload.h"

#include <algorithm>
#include <cmath>

namespace relievo {

Workload::Workload(std::span<const InputImage> input_images,
                   const MultispectralInput* multispectral_input,
                   const ReconstructOptions& reconstruct_options)
    : images(input_images), multispectral(multispectral_input), options(reconstruct_options) {
  const GeoreferenceOptions& georeference = options.georeference;
  may_be_georeferenced = georeference.gcp_path || georeference.geolocation_path || georeference.crs;
  for (const InputImage& image : images) {
    const ImageSize matching_size = ComputeMatchingSize(image.size, options.depth.quality);
    const size_t matching_pixel_count = size_t{1} * matching_size.width * matching_size.height;
    const double megapixels = 1e-6 * image.size.width * image.size.height;
    weighted_image_count += std::min(1.0, std::sqrt(megapixels));
    megapixel_count += megapixels;
    matching_megapixel_count += 1e-6 * static_cast<double>(matching_pixel_count);
    max_matching_pixel_count = std::max(max_matching_pixel_count, matching_pixel_count);
    if (!options.cameras && image.tags.acquisition.gnss) may_be_georeferenced = true;
  }
}

double Workload::EvaluateCost(const LinearCost& cost) const {
  return cost.per_image * weighted_image_count + cost.per_megapixel * megapixel_count +
         cost.per_matching_megapixel * matching_megapixel_count;
}

size_t Workload::GetResidentBytes() const {
  return static_cast<size_t>(EvaluateCost({.per_image = 0.6e6}));
}

}  // namespace relievo
