#include "relievo/sfm/mirror_detection.h"

#include <algorithm>
#include <functional>
#include <set>

#include "relievo/core/parallel.h"
#include "relievo/core/union_find.h"
#include "relievo/sfm/retrieval.h"

namespace relievo {
namespace {

// Returns each image's strongest edge, which has the weight 0 if there is none.
std::vector<ParityEdge> FindStrongestEdges(int image_count, std::span<const ParityEdge> edges) {
  std::vector<ParityEdge> strongest_edges(image_count);
  for (const ParityEdge& edge : edges) {
    for (const int image_index : {edge.pair.first, edge.pair.second}) {
      if (edge.weight > strongest_edges[image_index].weight) strongest_edges[image_index] = edge;
    }
  }
  return strongest_edges;
}

bool IsConsecutivePair(ImagePair pair) { return pair.second == pair.first + 1; }

// Returns the inlier count that an edge of opposite parity needs per unit of weight. The two halves
// of a symmetric facade match as mirror images, and a wrong flip damages a correct model, so these
// edges are discounted. In a sequence, distant images are more likely to show different halves.
double GetOppositeParityMargin(ImagePair pair, bool is_sequence) {
  return is_sequence && !IsConsecutivePair(pair) ? 3 : 1.5;
}

// Flipping a descriptor's patch about its orientation axis reverses the rows of cells and negates
// the gradient directions.
FeatureDescriptor MirrorDescriptor(const FeatureDescriptor& descriptor) {
  FeatureDescriptor mirrored;
  for (int cell = 0; cell < 16; ++cell) {
    const uint8_t* bins = &descriptor[8 * (4 * (3 - cell / 4) + cell % 4)];
    mirrored[8 * cell] = bins[0];
    std::reverse_copy(bins + 1, bins + 8, &mirrored[8 * cell + 1]);
  }
  return mirrored;
}

// Returns the consecutive images, and the images that are most similar if one of them is flipped.
std::vector<ImagePair> SelectParityCandidates(int image_count, const FeatureLoader& load_features) {
  constexpr int kNeighborCount = 2;
  const auto load_descriptors = [&](int index) { return load_features(index).descriptors; };
  const VisualVocabulary vocabulary = TrainVocabulary(image_count, load_descriptors);
  std::vector<VisualVocabulary::GlobalDescriptor> vlads(image_count), mirrored_vlads(image_count);
  ParallelFor(image_count, [&](int image_index) {
    std::vector<FeatureDescriptor> descriptors = load_descriptors(image_index);
    vlads[image_index] = vocabulary.ComputeVlad(descriptors);
    std::ranges::transform(descriptors, descriptors.begin(), MirrorDescriptor);
    mirrored_vlads[image_index] = vocabulary.ComputeVlad(descriptors);
  });
  const auto ranking = RankBySimilarity(mirrored_vlads, vlads, kNeighborCount);
  std::set<ImagePair> pairs;
  for (int image_index = 0; image_index < image_count; ++image_index) {
    if (image_index > 0) pairs.emplace(image_index - 1, image_index);
    for (const int neighbor_index : ranking[image_index])
      pairs.insert(std::minmax(image_index, neighbor_index));
  }
  return {pairs.begin(), pairs.end()};
}

// Returns the weight that an edge of opposite parity needs even between separate components. A
// mirrored image overlaps its neighbors as much as any other, so a far weaker edge is a symmetry.
double ComputeMinOppositeWeight(std::vector<ParityEdge> strongest_edges) {
  constexpr double kMinFractionOfMedian = 1.0 / 6;
  const auto median = strongest_edges.begin() + std::ssize(strongest_edges) / 2;
  std::ranges::nth_element(strongest_edges, median, {}, &ParityEdge::weight);
  return std::max(2.0 * kMinInlierCount, kMinFractionOfMedian * median->weight);
}

// Returns, for each of `pairs`, a lower bound on the weight that it needs to enter the maximum
// spanning forest of `edges`: the bottleneck weight between its images, and at least `min_weight`.
std::vector<double> ComputeRequiredWeights(int image_count, std::vector<ParityEdge> edges,
                                           std::span<const ImagePair> pairs, double min_weight) {
  constexpr double kWeightStep = 0.9;
  std::ranges::sort(edges, {}, &ParityEdge::weight);
  std::vector<double> weights(pairs.size(), min_weight);
  UnionFind components(image_count);
  while (!edges.empty() && edges.back().weight > min_weight) {
    const double threshold = kWeightStep * edges.back().weight;
    for (; !edges.empty() && edges.back().weight >= threshold; edges.pop_back())
      components.Union(edges.back().pair.first, edges.back().pair.second);
    for (size_t i = 0; i < pairs.size(); ++i) {
      if (components.Find(pairs[i].first) == components.Find(pairs[i].second))
        weights[i] = std::max(weights[i], threshold);
    }
  }
  return weights;
}

ImageFeatures SampleFeatures(const ImageFeatures& features, size_t stride) {
  ImageFeatures sample;
  for (size_t i = 0; i < features.keypoints.size(); i += stride) {
    sample.keypoints.push_back(features.keypoints[i]);
    sample.descriptors.push_back(features.descriptors[i]);
  }
  return sample;
}

// Returns the inlier count of the flipped first image and the second, or 0 if it is clearly below
// `required_count`. A sample of the features decides most pairs at a fraction of the cost.
size_t CountMirroredInliers(const FeatureMatcher& matcher, const ImageFeatures& features1,
                            int width1_px, const ImageFeatures& features2, size_t required_count) {
  // A pair with `required_count` inliers has `kExpectedSampleCount` of them in the sample.
  constexpr size_t kExpectedSampleCount = 32, kMinSampleCount = 20;
  if (const size_t stride = required_count / kExpectedSampleCount; stride > 1) {
    const ImageFeatures sample = MirrorFeatures(SampleFeatures(features1, stride), width1_px);
    if (matcher.MatchFeatures(sample, features2).size() < kMinSampleCount) return 0;
  }
  const ImageFeatures mirrored = MirrorFeatures(features1, width1_px);
  std::vector<FeatureMatch> matches = matcher.MatchFeatures(mirrored, features2);
  if (matches.size() < required_count) return 0;
  return VerifyMatches(mirrored.keypoints, features2.keypoints, std::move(matches))
      .inlier_matches.size();
}

}  // namespace

ImageFeatures MirrorFeatures(ImageFeatures features, int width_px) {
  for (FeatureKeypoint& keypoint : features.keypoints)
    keypoint.x = static_cast<float>(width_px) - keypoint.x;
  std::ranges::transform(features.descriptors, features.descriptors.begin(), MirrorDescriptor);
  return features;
}

std::vector<ParityEdge> FindParityEdges(const ViewGraph& view_graph, const FeatureMatcher& matcher,
                                        const FeatureLoader& load_features) {
  const auto image_count = static_cast<int>(view_graph.images.size());
  std::vector<ParityEdge> edges;
  edges.reserve(view_graph.pairs.size());
  for (const auto& [index1, index2, geometry] : view_graph.pairs)
    edges.push_back({{index1, index2}, static_cast<double>(geometry.inlier_matches.size())});
  const std::vector<ParityEdge> strongest_edges = FindStrongestEdges(image_count, edges);
  const bool is_sequence =
      2 * std::ranges::count_if(strongest_edges, IsConsecutivePair, &ParityEdge::pair) >=
      image_count;
  const std::vector<ImagePair> pairs = SelectParityCandidates(image_count, load_features);
  const std::vector<double> required_weights =
      ComputeRequiredWeights(image_count, edges, pairs, ComputeMinOppositeWeight(strongest_edges));
  std::vector<double> weights(pairs.size());
  ParallelFor(static_cast<int>(pairs.size()), [&](int i) {
    const auto [index1, index2] = pairs[i];
    const double margin = GetOppositeParityMargin(pairs[i], is_sequence);
    const size_t inlier_count = CountMirroredInliers(
        matcher, load_features(index1), view_graph.images[index1].width, load_features(index2),
        static_cast<size_t>(margin * required_weights[i]));
    weights[i] = static_cast<double>(inlier_count) / margin;
  });
  for (size_t i = 0; i < pairs.size(); ++i) {
    if (weights[i] > required_weights[i]) edges.push_back({pairs[i], weights[i], true});
  }
  return edges;
}

std::vector<int> SelectImagesToFlip(std::vector<ParityEdge> edges,
                                    const std::vector<bool>& is_mirrored) {
  // Element 2 * i is the hypothesis that image i is kept, and 2 * i + 1 that it is flipped. Each
  // set is one solution for a tree; the two solutions have the representatives 2 * r and 2 * r + 1,
  // where r is the tree's first image.
  UnionFind solutions(2 * is_mirrored.size());
  std::ranges::stable_sort(edges, std::greater(), &ParityEdge::weight);
  for (const ParityEdge& edge : edges) {
    const size_t kept1 = size_t{2} * edge.pair.first;
    const size_t implied2 = size_t{2} * edge.pair.second + (edge.is_opposite ? 1 : 0);
    if (solutions.Find(kept1) / 2 == solutions.Find(implied2) / 2) continue;
    solutions.Union(kept1, implied2);
    solutions.Union(kept1 ^ 1, implied2 ^ 1);
  }
  // The number of flipped images, and of mirrored images after flipping, by representative.
  std::vector<std::pair<int, int>> costs(2 * is_mirrored.size());
  for (size_t i = 0; i < is_mirrored.size(); ++i) {
    ++costs[solutions.Find(2 * i + 1)].first;
    ++costs[solutions.Find(2 * i + (is_mirrored[i] ? 0 : 1))].second;
  }
  std::vector<int> image_indices;
  for (size_t i = 0; i < is_mirrored.size(); ++i) {
    const uint32_t flipped = solutions.Find(2 * i + 1), kept = flipped ^ 1;
    if (std::pair(costs[flipped], flipped) < std::pair(costs[kept], kept))
      image_indices.push_back(static_cast<int>(i));
  }
  return image_indices;
}

}  // namespace relievo
