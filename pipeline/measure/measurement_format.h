#pragma once

#include <span>

#include "pipeline/report/json.h"
#include "relievo/geo/measurement.h"

// The JSON of docs/measure.md. Heights are converted back to the unit of the surface.
namespace relievo {

OrderedJson CreateVolumeEntries(const Volume& volume, double meters_per_height_unit);
OrderedJson CreateProfileEntries(std::span<const ProfileSample> samples,
                                 double meters_per_height_unit);

}  // namespace relievo
