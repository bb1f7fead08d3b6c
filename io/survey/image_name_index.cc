#include "io/survey/image_name_index.h"

#include <algorithm>
#include <span>

#include "io/survey/survey_text.h"
#include "io/system/unicode.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

// Returns the directory of `name` in lowercase as "/a/b/", or "/" if it has none.
std::string GetNormalizedDirectory(const std::string& name) {
  return ToLower(("/" / Path(name).parent_path() / "").lexically_normal().string());
}

// Returns the `images` whose directory agrees with that of `name`, because different flights reuse
// file names. Returns a downscaled copy only if `name` identifies it rather than another image.
std::vector<const ImageEntry*> SelectByDirectory(const std::string& name,
                                                 std::span<const ImageEntry* const> images) {
  const std::string row_directory = GetNormalizedDirectory(name);
  std::vector<const ImageEntry*> matches;
  const ImageEntry* copy = nullptr;
  size_t match_directory_length = 0, copy_directory_length = 0;
  for (const ImageEntry* image : images) {
    const std::string directory = GetNormalizedDirectory(NormalizeImageName(image->first));
    if (IsDownscaledCopy(*image)) {
      if (!row_directory.ends_with(directory) || directory.size() <= copy_directory_length)
        continue;
      copy = image;
      copy_directory_length = directory.size();
    } else if (directory.ends_with(row_directory) || row_directory.ends_with(directory)) {
      matches.push_back(image);
      match_directory_length = std::max(match_directory_length, directory.size());
    }
  }
  if (copy_directory_length > match_directory_length) return {copy};
  return matches;
}

}  // namespace

std::string NormalizeImageName(std::string name) {
  std::ranges::replace(name, '\\', '/');
  return JoinValues(SplitIntoStrings(NormalizeUnicode(name), kSeparatorsWithComma), " ");
}

ImageNameIndex::ImageNameIndex(const ImageSizeMap& image_sizes) {
  // A key's first character is its match level: exact, case-insensitive, file name only, stem only.
  for (const ImageEntry& image : image_sizes) {
    const Path name = image.first;
    images_by_lookup_key_['0' + NormalizeImageName(name)].push_back(&image);
    images_by_lookup_key_['1' + ToLower(NormalizeImageName(name))].push_back(&image);
    images_by_lookup_key_['2' + ToLower(NormalizeImageName(name.filename()))].push_back(&image);
    images_by_lookup_key_['3' + ToLower(NormalizeImageName(name.stem()))].push_back(&image);
  }
}

std::vector<const ImageEntry*> ImageNameIndex::FindImages(const std::string& name) const {
  const std::string normalized_name = NormalizeImageName(name);
  const std::string file_name = ToLower(Path(normalized_name).filename().string());
  for (const std::string& key :
       {'0' + normalized_name, '1' + ToLower(normalized_name), '2' + file_name, '3' + file_name}) {
    const auto entry = images_by_lookup_key_.find(key);
    if (entry == images_by_lookup_key_.end()) continue;
    std::vector<const ImageEntry*> matches = SelectByDirectory(normalized_name, entry->second);
    if (!matches.empty()) return matches;
  }
  return {};
}

}  // namespace relievo
