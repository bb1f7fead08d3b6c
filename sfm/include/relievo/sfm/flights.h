#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace relievo {

struct CaptureEvent {
  std::string source_id;  // Equal for images from the same camera body and directory.
  std::optional<double> timestamp_s;
};

// Returns the flight index of each of `captures`, which are in capture order. A flight is a
// sequence from one source with no gap above 150 s, such as a battery change. Flights are numbered
// from 0 by first appearance. A missing timestamp counts as 0.
std::vector<int> AssignFlightIndices(std::span<const CaptureEvent> captures);

}  // namespace relievo
