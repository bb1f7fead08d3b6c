#pragma once

#include <Eigen/Core>
#include <array>
#include <functional>
#include <span>
#include <vector>

#include "relievo/sfm/features.h"

namespace relievo {

// A k-means vocabulary that aggregates the descriptors of an image into one VLAD vector (Jegou et
// al. 2010). The dot product of two such vectors measures image similarity.
class VisualVocabulary {
 public:
  static constexpr int kWordCount = 32;
  // Components are quantized to bytes and offset by `kZeroPoint`.
  using GlobalDescriptor = std::array<uint8_t, kWordCount * sizeof(FeatureDescriptor)>;
  static constexpr int kZeroPoint = 64;

  explicit VisualVocabulary(std::span<const FeatureDescriptor> training_descriptors);

  GlobalDescriptor ComputeVlad(std::span<const FeatureDescriptor> descriptors) const;

 private:
  // One column per visual word.
  using WordMatrix = Eigen::Matrix<float, sizeof(FeatureDescriptor), Eigen::Dynamic>;

  struct ClusterSums {
    WordMatrix descriptor_sums;
    std::array<int, kWordCount> descriptor_counts;
  };

  // Assigns each descriptor to its nearest visual word and sums the descriptors per word.
  ClusterSums AccumulateClusters(std::span<const FeatureDescriptor> descriptors) const;

  std::array<FeatureDescriptor, kWordCount> words_{};
  WordMatrix centroids_;
};

// Returns, for each image, the indices of up to `neighbor_count` other images by descending
// similarity to its entry in `queries`.
std::vector<std::vector<int>> RankBySimilarity(
    std::span<const VisualVocabulary::GlobalDescriptor> queries,
    std::span<const VisualVocabulary::GlobalDescriptor> global_descriptors, int neighbor_count);

// Returns the descriptors of one image. It is called concurrently, and up to twice per image.
using DescriptorLoader = std::function<std::vector<FeatureDescriptor>(int image_index)>;

// Trains a vocabulary on a sample of the images.
VisualVocabulary TrainVocabulary(int image_count, const DescriptorLoader& load_descriptors);

// Returns, for each image, its up to `kMaxNeighborCount` most similar images. `PairGenerator` needs
// this only for more than `kMaxExhaustiveImageCount` images.
std::vector<std::vector<int>> ComputeRetrievalRanking(int image_count,
                                                      const DescriptorLoader& load_descriptors);

}  // namespace relievo
