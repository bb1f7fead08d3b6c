#pragma once

#include "pipeline/control/control_evaluation.h"
#include "pipeline/control/control_project.h"
#include "pipeline/control/marking_scene.h"
#include "pipeline/report/json.h"

// What the viewer's page exchanges with the server. The center of the top-left pixel is (0.5, 0.5).
namespace relievo {

// Output directories store this format, so keys must keep their meaning.
OrderedJson SerializeControlProject(const ControlProject& project);
// Throws unless the result passes `ValidateControlProject`.
ControlProject ParseControlProject(const OrderedJson& json);

OrderedJson SerializeMarkingImages(const MarkingScene& scene);
OrderedJson SerializeControlEvaluation(const MarkingScene& scene, const ControlProject& project,
                                       const ControlEvaluation& evaluation);
OrderedJson SerializePointViews(const MarkingScene& scene, const PointEvaluation& point);

// Lists the label and pixel of each point in the raster of `image`.
OrderedJson SerializeImagePoints(const MarkingImage& image, const ControlProject& project,
                                 const ControlEvaluation& evaluation);

}  // namespace relievo
