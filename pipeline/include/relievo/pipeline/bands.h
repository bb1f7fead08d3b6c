#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

#include "relievo/align/panel_albedos.h"
#include "relievo/core/progress.h"

namespace relievo {

struct BandsOptions {
  PanelAlbedos panel_albedos;
  std::optional<size_t> memory_limit_bytes;
};

// Registers and calibrates the bands of each capture in `image_directory`. Writes one reflectance
// stack per capture, as `output_directory`/NAME.tif, and report.json. Returns the stack count.
size_t StackBands(const std::filesystem::path& image_directory,
                  const std::filesystem::path& output_directory, const BandsOptions& options,
                  Progress& progress);

}  // namespace relievo
