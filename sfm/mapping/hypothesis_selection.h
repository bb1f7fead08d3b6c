#pragma once

#include <memory>
#include <span>

#include "sfm/mapping/component_mapper.h"

namespace relievo {

// A completed mapper, with the view graph that it refers to if that is not the caller's.
struct MappingHypothesis {
  std::unique_ptr<ViewGraph> disambiguated_view_graph;
  std::unique_ptr<ComponentMapper> mapper;
};

// Maps the selected images from each of the camera `proposals`, and from further hypotheses where
// the result suggests a zoom or repeated structure. Returns the best.
MappingHypothesis MapBestHypothesis(const ViewGraph& view_graph,
                                    std::span<const CameraSet> proposals,
                                    const std::vector<bool>& is_selected, Progress& progress);

}  // namespace relievo
