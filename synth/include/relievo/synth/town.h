#pragma once

#include <Eigen/Geometry>
#include <algorithm>
#include <cstdint>
#include <vector>

#include "relievo/core/map_grid.h"
#include "relievo/synth/scene.h"

namespace relievo {

// The ground-truth geometry of an aerial survey site, in meters: undulating terrain with buildings,
// trees and survey markers. Only the roofs are rendered in red.
struct Town {
  struct Building {
    Eigen::Vector2d center, half_extent_m;
    double yaw_rad;
    double roof_height_m;  // The z coordinate of the flat roof.

    // Returns the L-infinity distance from `position` to the footprint; negative inside it.
    double ComputeSignedDistance(const Eigen::Vector2d& position) const {
      return ((Eigen::Rotation2Dd(-yaw_rad) * (position - center)).cwiseAbs() - half_extent_m)
          .maxCoeff();
    }
  };
  struct Tree {
    Eigen::Vector3d center;
    double radius_m;
  };
  // A cone or, if its horizontal crest has a length, a ridge with conical ends.
  struct Stockpile {
    Eigen::Vector2d center, crest_direction;
    double crest_half_length_m;
    double crest_height_m;  // The z coordinate of the crest.
    double slope;           // The tangent of the angle of repose.

    Eigen::Vector2d FindNearestCrestPoint(const Eigen::Vector2d& position) const {
      return center + crest_direction * std::clamp(crest_direction.dot(position - center),
                                                   -crest_half_length_m, crest_half_length_m);
    }
    // Outside the footprint, the result is below the ground.
    double GetSurfaceHeight(const Eigen::Vector2d& position) const {
      return crest_height_m - slope * (position - FindNearestCrestPoint(position)).norm();
    }
  };
  struct Railing {
    Eigen::Vector3d start, end;  // On the ground.
  };

  // `size_m` is the side length of the square that the images cover.
  Town(uint32_t seed, double size_m, const SceneAdditions& additions = {});

  // Returns the height of the ground without the stockpiles.
  double GetGroundHeight(const Eigen::Vector2d& position) const;
  // Returns the height of the ground or of a stockpile on it, as a DTM should.
  double GetTerrainHeight(const Eigen::Vector2d& position) const;
  // Returns the counterclockwise line along which `stockpile` meets the ground.
  PolygonRing ComputeFootprint(const Stockpile& stockpile) const;
  // Returns the volume between `stockpile` and the ground, in cubic meters.
  double ComputeVolume(const Stockpile& stockpile) const;

  double terrain_phase_rad;
  Eigen::Vector2d ground_gradient;  // Added to the undulating terrain.
  std::vector<Building> buildings;
  std::vector<Tree> trees;
  std::vector<Stockpile> stockpiles;
  std::vector<Railing> railings;
  // Four markers near the corners, one at the center, then four at intermediate positions.
  std::vector<Eigen::Vector3d> marker_positions;
};

}  // namespace relievo
