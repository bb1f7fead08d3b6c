#pragma once

namespace relievo {

// The source of the seeds for patch expansion: a plane sweep of every pixel, or matched corners as
// in PMVS (Furukawa, Ponce 2010).
enum class SeedMethod { kPlaneSweep, kCorners };

}  // namespace relievo
