#include "pipeline/export/file_stems.h"

#include <filesystem>
#include <format>
#include <set>

#include "relievo/core/text.h"

namespace relievo {

std::vector<std::string> CreateFileStems(const SparseModel& model,
                                         std::span<const PinholeView> views) {
  constexpr size_t kMaxStemLength = 200;
  std::set<std::string> used_stems;  // In lowercase, since some file systems ignore case.
  std::vector<std::string> stems;
  for (const PinholeView& view : views) {
    std::string stem =
        std::filesystem::path(model.images.at(view.image_id).name).replace_extension().string();
    stem.erase(0, stem.size() - std::min(stem.size(), kMaxStemLength));
    std::ranges::replace_if(
        stem, [](uint8_t byte) { return byte > 127 || (std::isalnum(byte) == 0 && byte != '-'); },
        '_');
    stem += view.GetNameSuffix();
    std::string& unique_stem = stems.emplace_back(stem);
    for (int suffix = 2; !used_stems.insert(ToLower(unique_stem)).second; ++suffix)
      unique_stem = std::format("{}_{}", stem, suffix);
  }
  return stems;
}

}  // namespace relievo
