#include "relievo/sfm/registration_diagnostics.h"

#include <algorithm>
#include <format>

namespace relievo {
namespace {

// `strongest_pair` is the image's pair with the most inliers, or null if it has no pair.
std::string DiagnoseImage(const ViewGraph& view_graph, int image_index,
                          const ViewGraphPair* strongest_pair) {
  constexpr size_t kMinKeypointCount = 100;
  if (strongest_pair != nullptr) {
    const int neighbor_index = strongest_pair->image_index1 == image_index
                                   ? strongest_pair->image_index2
                                   : strongest_pair->image_index1;
    const std::string& neighbor_name = view_graph.images[neighbor_index].name;
    const size_t inlier_count = strongest_pair->geometry.inlier_matches.size();
    if (strongest_pair->geometry.is_planar_or_panoramic && inlier_count >= 100) {
      return std::format(
          "it overlaps {}, but either both were taken from the same position (no baseline) or no "
          "third image observes the overlap; move the camera sideways between images, with two "
          "thirds overlap",
          neighbor_name);
    }
    return std::format(
        "its strongest pair, {} inlier matches with {}, does not determine its pose; add images "
        "between and beside the two",
        inlier_count, neighbor_name);
  }
  const ViewGraphImage& image = view_graph.images[image_index];
  if (image.keypoints.size() < kMinKeypointCount) {
    return std::format(
        "it has too few features ({}, expected at least {}); capture it again in focus and well "
        "lit, with a textured surface in view",
        image.keypoints.size(), kMinKeypointCount);
  }
  if (image.max_stationary_match_count >= std::ssize(image.keypoints) / 4) {
    return std::format(
        "it duplicates another image ({} of {} features are stationary); move the camera or the "
        "object between images",
        image.max_stationary_match_count, image.keypoints.size());
  }
  return "it overlaps no other image; add intermediate images, each overlapping most of the "
         "previous one";
}

// Returns, for each image, its pair with the most inliers, or null if it has no pair.
std::vector<const ViewGraphPair*> FindStrongestPairs(const ViewGraph& view_graph) {
  std::vector<const ViewGraphPair*> strongest_pairs(view_graph.images.size());
  for (const ViewGraphPair& pair : view_graph.pairs) {
    for (const int image_index : {pair.image_index1, pair.image_index2}) {
      const ViewGraphPair*& strongest_pair = strongest_pairs[image_index];
      if (strongest_pair == nullptr ||
          pair.geometry.inlier_matches.size() > strongest_pair->geometry.inlier_matches.size())
        strongest_pair = &pair;
    }
  }
  return strongest_pairs;
}

}  // namespace

std::vector<std::string> DiagnoseUnregisteredImages(const ViewGraph& view_graph,
                                                    const MapperResult& result) {
  const std::vector<MappedModel>& models = result.models;
  const std::vector<const ViewGraphPair*> strongest_pairs = FindStrongestPairs(view_graph);
  std::vector<std::string> messages(strongest_pairs.size());
  for (int image_index = 0; image_index < std::ssize(strongest_pairs); ++image_index) {
    const auto containing_model = std::ranges::find_if(models, [&](const MappedModel& mapped) {
      return mapped.model.images.contains(image_index + 1);
    });
    if (containing_model == models.end()) {
      messages[image_index] = DiagnoseImage(view_graph, image_index, strongest_pairs[image_index]);
    } else if (containing_model != models.begin()) {
      messages[image_index] = std::format(
          "it belongs to a disconnected model of {} images, in sparse/{}; add images that overlap "
          "both models",
          containing_model->model.images.size(), containing_model - models.begin());
    }
  }
  return messages;
}

std::string DiagnoseMappingFailure(const ViewGraph& view_graph, const MapperResult& result) {
  if (result.is_pure_rotation) {
    return "no image pair could be registered: the images were taken from the same position (no "
           "baseline), as for a "
           "panorama, so they determine no depth; move the camera sideways between images, with "
           "two thirds overlap";
  }
  const std::vector<const ViewGraphPair*> strongest_pairs = FindStrongestPairs(view_graph);
  const auto strongest_pair =
      std::ranges::max_element(strongest_pairs, {}, [](const ViewGraphPair* pair) {
        return pair != nullptr ? pair->geometry.inlier_matches.size() : 0;
      });
  const auto image_index = static_cast<int>(strongest_pair - strongest_pairs.begin());
  return std::format("no image pair could be registered. For example, {}: {}",
                     view_graph.images[image_index].name,
                     DiagnoseImage(view_graph, image_index, *strongest_pair));
}

}  // namespace relievo
