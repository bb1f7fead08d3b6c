#include "pipeline/stages/mirrored_images.h"

#include "pipeline/stages/sparse_stages.h"
#include "relievo/core/text.h"
#include "relievo/sfm/mirror_detection.h"

namespace relievo {
namespace {

void ToggleMirroringOfInputs(const std::string& image_name, InputSet& inputs) {
  InputImage& image = *std::ranges::find(inputs.images, image_name, &InputImage::name);
  ToggleMirroring(image);
  FlipMarkerObservations(image, inputs.survey.markers);
}

}  // namespace

CacheKey GetParityKey(const RunContext& context) {
  // It is not an entry of the matching stage: a run that used only this one would prune the
  // matches.
  return CacheKey(StageId::kFeatures, "parity", 1).Add(GetViewGraphKey(context));
}

void DetectMirroredImages(const RunContext& context, const CacheKey& parity_key) {
  const std::vector<InputImage>& images = context.feature_images;
  const auto load_features = [&](int image_index) {
    return ReadFeatures(context.runner.cache().GetPath(GetFeaturesKey(images[image_index])));
  };
  context.runner.RunSingle("parity", parity_key, [&](const Path& path) {
    std::vector<ParityEdge> edges;
    // Bands are registered to the stored raster, so a capture cannot be flipped.
    if (!context.inputs.multispectral)
      edges = FindParityEdges(*context.view_graph, *CreateNearestNeighborMatcher(), load_features);
    std::vector<bool> is_mirrored(images.size());
    std::ranges::transform(images, is_mirrored.begin(), &InputImage::is_mirrored);
    const std::vector<int> image_indices = SelectImagesToFlip(std::move(edges), is_mirrored);
    WriteFile(path, [&](std::ostream& stream) { WriteVector(stream, image_indices); });
  });
}

int CorrectMirroredImages(const CacheKey& parity_key, RunContext& context) {
  const Cache& cache = context.runner.cache();
  std::vector<std::string> mirrored_names, unmirrored_names;
  const std::vector<int> image_indices = BinaryReader(cache.GetPath(parity_key)).ReadVector<int>();
  for (const int image_index : image_indices) {
    InputImage& image = context.feature_images.at(image_index);
    const Path unflipped_path = cache.GetPath(GetFeaturesKey(image));
    ToggleMirroring(image);
    ToggleMirroringOfInputs(image.name, context.inputs);
    cache.WriteIfAbsent(GetFeaturesKey(image), [&](const Path& path) {
      WriteFeatures(path, MirrorFeatures(ReadFeatures(unflipped_path),
                                         ComputeFeatureImageSize(image.size).width));
    });
    (image.is_mirrored ? mirrored_names : unmirrored_names).push_back(image.name);
  }
  if (!mirrored_names.empty()) {
    context.log.LogInfo("flipping the images that are mirrored relative to the others: " +
                        SummarizeNames(mirrored_names));
  }
  if (!unmirrored_names.empty()) {
    context.log.LogInfo(
        "ignoring the mirrored EXIF orientation of the images whose pixels are not mirrored: " +
        SummarizeNames(unmirrored_names));
  }
  return static_cast<int>(image_indices.size());
}

}  // namespace relievo
