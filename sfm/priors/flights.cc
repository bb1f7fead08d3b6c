#include "relievo/sfm/flights.h"

#include <cmath>
#include <map>
#include <string_view>
#include <utility>

namespace relievo {

std::vector<int> AssignFlightIndices(std::span<const CaptureEvent> captures) {
  constexpr double kMaxIntervalSeconds = 150;
  struct SourceState {
    int flight_index = 0;
    double last_timestamp_s = -INFINITY;
  };
  std::map<std::string_view, SourceState> source_states;
  std::vector<int> flight_indices;
  int flight_count = 0;
  for (const CaptureEvent& capture : captures) {
    const double timestamp_s = capture.timestamp_s.value_or(0);
    SourceState& state = source_states[capture.source_id];
    if (timestamp_s - std::exchange(state.last_timestamp_s, timestamp_s) > kMaxIntervalSeconds)
      state.flight_index = flight_count++;
    flight_indices.push_back(state.flight_index);
  }
  return flight_indices;
}

}  // namespace relievo
