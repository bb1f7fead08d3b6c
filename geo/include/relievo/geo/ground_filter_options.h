#pragma once

namespace relievo {

// The parameters that separate the terrain from the objects on it.
struct GroundFilterOptions {
  double max_slope_deg = 45;         // Steeper surfaces are walls. Loose material rests below 40.
  double min_object_height_m = 0.3;  // Lower steps and protrusions are terrain.
  double max_object_size_m = 400;    // The side of a square; larger walled regions are terrain.
  double min_landform_size_m = 5;    // Narrower protrusions are objects even without walls.
};

}  // namespace relievo
