#pragma once

#include <ranges>
#include <span>
#include <vector>

#include "relievo/sfm/georeference.h"
#include "relievo/sfm/sim3.h"

namespace relievo {

struct GeotagSample {
  bool HasHeight() const {
    return !is_position_outlier && !is_height_outlier && !std::isnan(gnss.position.z());
  }

  uint32_t image_id;
  int flight_index;
  double time;             // Since the start of the flight, in exposure intervals.
  double normalized_time;  // From -0.5 at the start of the flight to 0.5 at its end.
  // In the model: the camera center, and where the camera was when `gnss` was measured.
  Eigen::Vector3d camera_center, lagged_center;
  GnssPosition gnss;                                 // With `jump_m` subtracted.
  Eigen::Vector3d jump_m = Eigen::Vector3d::Zero();  // Relative to most of the flight.
  bool is_position_outlier = false;
  bool is_height_outlier = false;
};

// The GNSS positions of the registered images, without the errors that the model reveals.
struct GeotagTrack {
  // Returns one correspondence for each sample that is not a position outlier.
  std::vector<PointCorrespondence> GetCorrespondences() const;
  // Returns whether the stated accuracy is that of RTK or PPK, which has no bias or drift.
  bool IsPrecise() const;

  std::vector<GeotagSample> samples;  // By flight, then by time.
  double interval_s = NAN;            // The median time between exposures.
  double lag = 0;                     // Of the longest flight, in exposure intervals.
  // All heights are one placeholder value, so they constrain only the vertical offset.
  bool has_nominal_heights = false;
};

// Returns the uncorrected positions of `survey`.
GeotagTrack CollectGeotagTrack(const Survey& survey, const SparseModel& model);

// Returns the elements of `samples`, which are sorted by flight, in one span for each flight.
template <typename Samples>
auto SplitIntoFlights(Samples& samples) {
  std::vector<decltype(std::span(samples))> flights;
  for (const auto& flight : std::span(samples) | std::views::chunk_by([](auto& a, auto& b) {
                              return a.flight_index == b.flight_index;
                            }))
    flights.emplace_back(flight);
  return flights;
}

}  // namespace relievo
