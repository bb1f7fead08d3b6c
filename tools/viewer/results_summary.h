#pragma once

#include <array>

#include "pipeline/report/json.h"
#include "pipeline/runtime/output_names.h"
#include "tools/viewer/session.h"

namespace relievo {

// The rasters that the page shows, in its order.
inline constexpr std::array<std::string_view, 9> kViewerRasterNames = {
    kRgbOrthomosaicName, kOrthomosaicName,      kDsmName,  kDtmName,
    kNdviName,           kUncalibratedNdviName, kNdreName, kUncalibratedNdreName,
    kOrthophotoName};
inline constexpr int kViewerRasterTileSizePx = 512;  // The block size of the rasters.

// Returns what the page needs before it loads any geometry: the frame, the cameras, and which
// results exist.
OrderedJson CreateResultsSummary(const ViewerSession& session);

}  // namespace relievo
