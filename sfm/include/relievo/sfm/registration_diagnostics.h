#pragma once

#include <string>
#include <vector>

#include "relievo/sfm/global_mapper.h"

namespace relievo {

// Returns one message per image of `view_graph`: why it is not registered in the largest model and
// how to capture it again, or an empty string if it is registered there.
std::vector<std::string> DiagnoseUnregisteredImages(const ViewGraph& view_graph,
                                                    const MapperResult& result);

// Returns the error message for a mapper run that produced no model. `view_graph` has at least one
// image.
std::string DiagnoseMappingFailure(const ViewGraph& view_graph, const MapperResult& result);

}  // namespace relievo
