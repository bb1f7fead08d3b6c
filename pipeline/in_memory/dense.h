#pragma once

#include "pipeline/in_memory/sparse.h"
#include "pipeline/stages/undistorted_views.h"
#include "relievo/device/stereo_backend.h"
#include "relievo/mvs/view_selection.h"

// Clouds and meshes are in file coordinates; see `OutputFrame`.
namespace relievo {

struct ViewPixels {
  ColorImage colors;
  Image<uint8_t> mask;  // Empty unless the view has one.
};

// The undistorted views of a model.
struct ViewSet {
  GeoreferencedModel cameras;  // Refers to the images as decoded.
  std::vector<UndistortedView> views;
  std::vector<ViewPixels> pixels;
  std::vector<ViewSelection> selections;
};

// One map per view, of that view's size.
using DepthMapList = std::span<const DepthMap* const>;

// Undistorts those of `images` that `cameras` has registered, and selects their source views.
ViewSet CreateViewSet(std::vector<InputImage> images, GeoreferencedModel cameras,
                      StereoBackend& backend, const StageCall& call);

std::vector<DepthMap> EstimateRawDepthMaps(const ViewSet& view_set,
                                           std::span<const int> view_indices,
                                           StereoBackend& backend, const StageCall& call);

// A raw map without normals gets those of planes fitted to its depths.
std::vector<DepthMap> FilterRawDepthMaps(const ViewSet& view_set, DepthMapList raw_depth,
                                         const StageCall& call);

std::vector<CloudPoint> FuseCloud(const ViewSet& view_set, DepthMapList filtered_depth,
                                  const StageCall& call);

Mesh FuseMesh(const ViewSet& view_set, DepthMapList filtered_depth, const StageCall& call);

// `mesh_offset` need not be the frame's file offset. Throws if `mesh` is non-manifold.
TexturedModel TextureMesh(const ViewSet& view_set, DepthMapList filtered_depth, Mesh mesh,
                          const Eigen::Vector3d& mesh_offset, bool should_decimate,
                          const StageCall& call);

}  // namespace relievo
