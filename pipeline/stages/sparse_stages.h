#pragma once

#include "pipeline/stages/run_context.h"
#include "relievo/sfm/feature_extractor.h"
#include "relievo/sfm/retrieval.h"

// Helpers shared by the features, matching and mapping stages.
namespace relievo {

bool ShouldEstimatePoses(const Workload& workload);

CacheKey GetFeaturesKey(const InputImage& image);
ImageFeatures ReadFeatures(const Path& path);
void WriteFeatures(const Path& path, const ImageFeatures& features);

// Identifies the view graph of `context.feature_images`, without reading it.
CacheKey GetViewGraphKey(const RunContext& context);
// Returns the key of the cached models of `context.feature_images`, if there are any.
std::optional<CacheKey> FindCachedModels(const RunContext& context);

void WriteUncertainty(std::ostream& stream, const ModelUncertainty& uncertainty);
ModelUncertainty ReadUncertainty(BinaryReader& reader);

// `pixels` is `image`, decoded at `ComputeFeatureImageSize`.
ImageFeatures ExtractUnmaskedFeatures(const FeatureExtractor& extractor, const InputImage& image,
                                      const ColorImage& pixels);
// The order of the images in a view graph.
bool IsCapturedBefore(const InputImage& image, const InputImage& other_image);
std::vector<ImageMetadata> GetImageMetadata(std::span<const InputImage> images,
                                            const CameraPriors& priors);
PairGenerator CreatePairGenerator(std::span<const ImageMetadata> metadata,
                                  const DescriptorLoader& load_descriptors);
// `reasons` is the result of `DiagnoseUnregisteredImages` for `images`.
void ReportUnregisteredImages(std::span<const InputImage> images,
                              std::span<const std::string> reasons, Progress& progress);

}  // namespace relievo
