#pragma once

#include <cstddef>

#include "relievo/core/surface.h"

namespace relievo {

// Counts the faces that repeat a directed edge, or that another face has in reverse. Decimation and
// texturing require that there are none.
size_t CountNonManifoldFaces(Mesh mesh);

// Decimates `mesh` to at most `max_face_count` faces, unless the holes and genus of its largest
// connected component require more. A manifold mesh stays manifold and a closed mesh stays closed.
void DecimateToFaceCount(size_t max_face_count, Mesh& mesh);

// Decimates `mesh` while the geometric error stays below the depth noise, a fixed fraction of the
// local edge length. A manifold mesh stays manifold and a closed mesh stays closed.
void DecimateToErrorBound(Mesh& mesh);

// Decimates `submesh` to about `face_fraction` of its faces. Small cracks may open between charts.
void DecimateForPreview(double face_fraction, TexturedSubmesh& submesh);

}  // namespace relievo
