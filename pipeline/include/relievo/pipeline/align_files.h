#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

#include "relievo/align/align.h"

namespace relievo {

// Aligns two image files and writes homography.txt, aligned.tif and overlay.png to
// `output_directory`. If alignment fails, moves those files of an earlier run to previous/ and
// throws.
AlignmentResult AlignFiles(const std::filesystem::path& fixed_path,
                           const std::filesystem::path& moving_path,
                           const std::filesystem::path& output_directory,
                           const AlignOptions& options,
                           std::optional<size_t> memory_limit_bytes = {});

}  // namespace relievo
