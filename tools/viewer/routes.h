#pragma once

#include "tools/viewer/router.h"
#include "tools/viewer/session.h"

// Each function adds one group of routes. `session` must outlive `router`. A handler that has state
// owns it through a `std::shared_ptr`.
namespace relievo {

// The page's files, and the report.
void AddPageRoutes(Router& router, const ViewerSession& session);
// The summary of the results, the tie points, the cloud's preview and the images.
void AddSceneRoutes(Router& router, const ViewerSession& session);
void AddRasterRoutes(Router& router, const ViewerSession& session);
void AddMeasurementRoutes(Router& router, const ViewerSession& session);
// Marking control points and scale bars, below api/control/.
void AddControlRoutes(Router& router, const ViewerSession& session);

}  // namespace relievo
