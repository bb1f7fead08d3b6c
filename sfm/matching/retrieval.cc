#include "relievo/sfm/retrieval.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "relievo/core/parallel.h"
#include "relievo/nn/matrix_multiply.h"
#include "relievo/sfm/pair_generator.h"

namespace relievo {
namespace {

using DescriptorVector = Eigen::Matrix<uint8_t, sizeof(FeatureDescriptor), 1>;

}  // namespace

VisualVocabulary::VisualVocabulary(std::span<const FeatureDescriptor> training_descriptors)
    : centroids_(WordMatrix::Zero(sizeof(FeatureDescriptor), kWordCount)) {
  if (training_descriptors.empty()) return;
  for (int word = 0; word < kWordCount; ++word)
    words_[word] = training_descriptors[word * training_descriptors.size() / kWordCount];
  for (int iteration = 0; iteration < 10; ++iteration) {
    const auto [sums, counts] = AccumulateClusters(training_descriptors);
    for (int word = 0; word < kWordCount; ++word) {
      if (counts[word] == 0) continue;
      centroids_.col(word) = sums.col(word) / counts[word];
      DescriptorVector::Map(words_[word].data()) =
          (centroids_.col(word).normalized() * kFeatureDescriptorNorm)
              .cwiseMin(127)
              .cast<uint8_t>();
    }
  }
}

VisualVocabulary::ClusterSums VisualVocabulary::AccumulateClusters(
    std::span<const FeatureDescriptor> descriptors) const {
  ClusterSums clusters{WordMatrix::Zero(sizeof(FeatureDescriptor), kWordCount), {}};
  if (descriptors.empty()) return clusters;
  std::vector<std::array<int32_t, kWordCount>> dot_products(descriptors.size());
  MultiplyInt8Matrices(descriptors[0].data(), static_cast<int>(descriptors.size()),
                       reinterpret_cast<const int8_t*>(words_.data()), kWordCount,
                       sizeof(FeatureDescriptor), dot_products[0].data());
  for (size_t i = 0; i < descriptors.size(); ++i) {
    const ptrdiff_t word = std::ranges::max_element(dot_products[i]) - dot_products[i].begin();
    clusters.descriptor_sums.col(word) +=
        DescriptorVector::Map(descriptors[i].data()).cast<float>();
    ++clusters.descriptor_counts[word];
  }
  return clusters;
}

VisualVocabulary::GlobalDescriptor VisualVocabulary::ComputeVlad(
    std::span<const FeatureDescriptor> descriptors) const {
  // Normalizing each word's residual (intra-normalization) suppresses repetitive texture.
  constexpr float kResidualNorm = 200;
  const auto [sums, counts] = AccumulateClusters(descriptors);
  GlobalDescriptor vlad;
  for (int word = 0; word < kWordCount; ++word) {
    const auto residual =
        (sums.col(word) - counts[word] * centroids_.col(word)).normalized().eval();
    DescriptorVector::Map(&vlad[word * sizeof(FeatureDescriptor)]) =
        (residual.array() * kResidualNorm + kZeroPoint).round().max(0).min(127).cast<uint8_t>();
  }
  return vlad;
}

std::vector<std::vector<int>> RankBySimilarity(
    std::span<const VisualVocabulary::GlobalDescriptor> queries,
    std::span<const VisualVocabulary::GlobalDescriptor> global_descriptors, int neighbor_count) {
  constexpr int kBlockRowCount = 64;
  constexpr int kDimension = sizeof(VisualVocabulary::GlobalDescriptor);
  const int image_count = static_cast<int>(global_descriptors.size());
  std::vector<std::array<int8_t, kDimension>> signed_descriptors(image_count);
  // The term that the unsigned operand's zero point adds to each dot product.
  std::vector<int32_t> zero_point_terms(image_count);
  for (int i = 0; i < image_count; ++i) {
    std::ranges::transform(global_descriptors[i], signed_descriptors[i].begin(),
                           [](int component) { return component - VisualVocabulary::kZeroPoint; });
    zero_point_terms[i] =
        VisualVocabulary::kZeroPoint *
        std::accumulate(signed_descriptors[i].begin(), signed_descriptors[i].end(), 0);
  }
  std::vector<std::vector<int>> ranking(image_count);
  ParallelFor((image_count + kBlockRowCount - 1) / kBlockRowCount, [&](int block_index) {
    const int first_row = block_index * kBlockRowCount;
    Image<int32_t> dot_products(image_count, std::min(kBlockRowCount, image_count - first_row));
    MultiplyInt8Matrices(queries[first_row].data(), dot_products.height(),
                         signed_descriptors[0].data(), image_count, kDimension,
                         dot_products.begin());
    for (int row = 0; row < dot_products.height(); ++row) {
      std::vector<int> candidates(image_count);
      std::iota(candidates.begin(), candidates.end(), 0);
      std::erase(candidates, first_row + row);
      const auto sorted_end = candidates.begin() + std::min(neighbor_count, image_count - 1);
      std::ranges::partial_sort(candidates, sorted_end, {}, [&](int i) {
        return std::pair(zero_point_terms[i] - dot_products(i, row), i);
      });
      ranking[first_row + row].assign(candidates.begin(), sorted_end);
    }
  });
  return ranking;
}

VisualVocabulary TrainVocabulary(int image_count, const DescriptorLoader& load_descriptors) {
  constexpr int kMaxTrainingImageCount = 64;
  constexpr size_t kMaxSampleCountPerImage = 300;
  std::vector<FeatureDescriptor> training_descriptors;
  for (int image_index = 0; image_index < image_count;
       image_index += 1 + image_count / kMaxTrainingImageCount) {
    const std::vector<FeatureDescriptor> descriptors = load_descriptors(image_index);
    for (size_t i = 0; i < descriptors.size();
         i += 1 + descriptors.size() / kMaxSampleCountPerImage)
      training_descriptors.push_back(descriptors[i]);
  }
  return VisualVocabulary(training_descriptors);
}

std::vector<std::vector<int>> ComputeRetrievalRanking(int image_count,
                                                      const DescriptorLoader& load_descriptors) {
  const VisualVocabulary vocabulary = TrainVocabulary(image_count, load_descriptors);
  std::vector<VisualVocabulary::GlobalDescriptor> global_descriptors(image_count);
  ParallelFor(image_count, [&](int image_index) {
    global_descriptors[image_index] = vocabulary.ComputeVlad(load_descriptors(image_index));
  });
  return RankBySimilarity(global_descriptors, global_descriptors, kMaxNeighborCount);
}

}  // namespace relievo
