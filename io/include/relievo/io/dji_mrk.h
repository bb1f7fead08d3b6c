#pragma once

#include <map>
#include <string>

#include "relievo/core/progress.h"
#include "relievo/io/exif.h"
#include "relievo/io/survey_files.h"

// The exposure log of DJI's RTK drones, *_Timestamp.MRK.

namespace relievo {

// Returns whether `path` has the extension .MRK, or is a directory.
bool IsDjiMrkPath(const Path& path);

// Reads one file, or all those below a directory, and assigns their rows to images by the sequence
// number that ends an image's name. `tags_by_image_name` has all images. Their directories and GNSS
// positions tell flights apart, and reveal a file that belongs to other images.
GeolocationFile ReadDjiMrkFiles(const Path& path,
                                const std::map<std::string, AcquisitionTags>& tags_by_image_name,
                                Progress& progress);

}  // namespace relievo
