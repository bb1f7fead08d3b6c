#pragma once

#include <Eigen/Core>
#include <optional>
#include <string>
#include <string_view>

#include "relievo/core/image.h"

namespace relievo {

// A uniformly bright square that is a candidate for a reflectance calibration panel.
struct PanelDetection {
  Eigen::Vector2d center_px;
  double side_length_px = 0;
  std::string qr_code;  // Text of the adjacent QR code; empty if none was decoded.
};

// Returns the candidate adjacent to a QR code or, if there is none, the candidate with the largest
// product of area and brightness.
std::optional<PanelDetection> DetectPanel(const GrayImage& radiance);

// Returns the mean of `image` over the central region of `panel`; NaN if the region contains NaN.
double ComputePanelMean(const PanelDetection& panel, const GrayImage& image);

// Returns the albedo at `wavelength_nm` that the QR code of a MicaSense panel encodes (series RP04
// and later), or nullopt for any other `qr_code`.
std::optional<double> ParseAlbedoFromQrCode(std::string_view qr_code, int wavelength_nm);

}  // namespace relievo
