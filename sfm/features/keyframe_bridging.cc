#include "relievo/sfm/keyframe_bridging.h"

#include <algorithm>
#include <bitset>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include "relievo/sfm/matching.h"

namespace relievo {
namespace {

using KeyframeLink = std::pair<int, int>;  // Ascending frame indices.

// Matches consecutive keyframes. Each link is matched once.
class KeyframeLinkVerifier {
 public:
  explicit KeyframeLinkVerifier(std::function<ColorImage(int)> read_frame)
      : read_frame_(std::move(read_frame)) {}

  std::set<KeyframeLink> FindWeakLinks(const std::set<int>& keyframe_indices) {
    // The mapper discards pairs below `kMinInlierCount`, and later filters remove more matches.
    constexpr size_t kMinLinkInlierCount = 4 * kMinInlierCount;
    // Only points in three views carry the scale from one link to the next.
    constexpr size_t kMinThreeViewCount = 2 * kMinInlierCount;
    std::set<KeyframeLink> weak_links;
    std::optional<KeyframeLink> previous_link;
    for (const auto& [first_index, second_index] : keyframe_indices | std::views::pairwise) {
      const KeyframeLink link(first_index, second_index);
      const InlierMasks& inliers = MatchLink(link);
      if (inliers.first.count() < kMinLinkInlierCount) {
        weak_links.insert(link);
      } else if (previous_link) {
        const FeatureMask& previous_inliers = MatchLink(*previous_link).second;
        if ((previous_inliers & inliers.first).count() < kMinThreeViewCount)
          weak_links.insert(previous_inliers.count() < inliers.first.count() ? *previous_link
                                                                             : link);
      }
      previous_link = link;
    }
    return weak_links;
  }

 private:
  using FeatureMask = std::bitset<kMaxFeatureCount>;
  using InlierMasks = std::pair<FeatureMask, FeatureMask>;  // Of the first and the second frame.

  const InlierMasks& MatchLink(const KeyframeLink& link) {
    const auto [entry, is_new] = inliers_by_link_.try_emplace(link);
    InlierMasks& inliers = entry->second;
    if (!is_new) return inliers;
    const ImageFeatures first = link.first == last_frame_index_
                                    ? std::move(last_features_)
                                    : ExtractFeatures(read_frame_(link.first));
    last_frame_index_ = link.second;
    last_features_ = ExtractFeatures(read_frame_(link.second));
    const TwoViewGeometry geometry =
        VerifyMatches(first.keypoints, last_features_.keypoints,
                      MatchDescriptors(first.descriptors, last_features_.descriptors));
    for (const FeatureMatch& match : geometry.inlier_matches) {
      inliers.first.set(match.index1);
      inliers.second.set(match.index2);
    }
    return inliers;
  }

  std::function<ColorImage(int)> read_frame_;
  std::map<KeyframeLink, InlierMasks> inliers_by_link_;
  int last_frame_index_ = -1;
  ImageFeatures last_features_;
};

// Adds the frames that `depth` bisections of `link` can select to `frame_indices`.
void CollectBisectionFrames(std::span<const FrameRecord> frames, const KeyframeLink& link,
                            int depth, std::set<int>& frame_indices) {
  const std::optional<int> middle_index = SelectMiddleFrame(frames, link.first, link.second);
  if (depth == 0 || !middle_index) return;
  frame_indices.insert(*middle_index);
  CollectBisectionFrames(frames, {link.first, *middle_index}, depth - 1, frame_indices);
  CollectBisectionFrames(frames, {*middle_index, link.second}, depth - 1, frame_indices);
}

}  // namespace

std::set<int> BridgeWeakLinks(std::span<const FrameRecord> frames, std::set<int> keyframe_indices,
                              const FrameSource& source) {
  constexpr int kMaxBisectionDepth = 3;
  if (keyframe_indices.size() == frames.size()) return keyframe_indices;
  KeyframeLinkVerifier verifier(source.read_frame);
  std::set<int> candidate_indices;
  for (const KeyframeLink& link : verifier.FindWeakLinks(keyframe_indices))
    CollectBisectionFrames(frames, link, kMaxBisectionDepth, candidate_indices);
  if (candidate_indices.empty()) return keyframe_indices;
  source.prepare_frames(candidate_indices);
  for (int depth = 0; depth < kMaxBisectionDepth; ++depth) {
    for (const auto& [first_index, second_index] : verifier.FindWeakLinks(keyframe_indices)) {
      const std::optional<int> middle_index = SelectMiddleFrame(frames, first_index, second_index);
      if (middle_index && candidate_indices.contains(*middle_index))
        keyframe_indices.insert(*middle_index);
    }
  }
  return keyframe_indices;
}

}  // namespace relievo
