#pragma once

#include <map>
#include <string>
#include <vector>

#include "relievo/io/survey_files.h"

namespace relievo {

using ImageEntry = ImageSizeMap::value_type;

inline bool IsDownscaledCopy(const ImageEntry& image) { return image.second.width == 0; }

// Converts backslashes to slashes, and each run of separators to one space.
std::string NormalizeImageName(std::string name);

// Finds the input images that a name in a survey file refers to.
class ImageNameIndex {
 public:
  // `image_sizes` must outlive the index.
  explicit ImageNameIndex(const ImageSizeMap& image_sizes);

  // Returns the images that match `name` most exactly; several if it is ambiguous.
  std::vector<const ImageEntry*> FindImages(const std::string& name) const;

 private:
  std::map<std::string, std::vector<const ImageEntry*>> images_by_lookup_key_;
};

}  // namespace relievo
