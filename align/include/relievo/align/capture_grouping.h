#pragma once

#include <optional>
#include <span>
#include <string>

#include "relievo/align/multispectral_dataset.h"
#include "relievo/core/progress.h"

namespace relievo {

// Returns whether the file name `name` denotes the near-infrared image of an RGB/NIR pair.
bool HasNirFileName(const std::string& name);

enum class CaptureGroupingMode {
  // Ignores the RGB sensor of a multispectral rig.
  kBandsOnly,
  // Uses that sensor as the reference, unless its shutter makes it unsuitable for reconstruction.
  // Rejects input that consists mostly of ordinary images.
  kReconstruction,
};

// Groups `images` into captures by their metadata or, for RGB/NIR pairs, by their file names.
// Returns nullopt if they are not a multispectral dataset. Reports unused images to `progress`.
std::optional<MultispectralDataset> GroupCaptures(std::span<const SourceImageInfo> images,
                                                  CaptureGroupingMode mode, Progress& progress);

}  // namespace relievo
