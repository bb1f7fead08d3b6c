#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "relievo/align/multispectral_dataset.h"
#include "relievo/core/image.h"

namespace relievo {

// The result of panel detection in one capture.
struct PanelObservation {
  std::string qr_code;
  double relative_width = 0;  // Panel side length as a fraction of the image width.
  // Mean panel radiance per image of the capture; NaN if saturated or not detected.
  std::vector<double> radiances;
};

// Returns the raw digital numbers of an image, or nullopt if they are unavailable.
using RawImageLoader = std::function<std::optional<GrayImage>(const BandImage&)>;

// Detects and measures a panel in each band of `capture`. Stops after the first loaded band if that
// has no candidate and the metadata do not declare a panel.
PanelObservation ObservePanel(const Capture& capture, const RawImageLoader& load_raw_image);

// Sets `Capture::has_panel` throughout `dataset`, given one element of `observations` per capture.
void SelectPanelCaptures(std::span<const PanelObservation> observations,
                         MultispectralDataset& dataset);

}  // namespace relievo
