#pragma once

#include <map>
#include <string>

#include "relievo/io/file.h"

namespace relievo {

// Adds `exif_tags`, keyed by Exiv2 tag name, to an image file. If `xmp_attributes` is not empty, it
// becomes the attribute list of the XMP packet's rdf:Description element.
void AddTags(const Path& path, const std::map<std::string, std::string>& exif_tags,
             const std::string& xmp_attributes = "");

}  // namespace relievo
