#pragma once

#include <span>

#include "relievo/align/multispectral_dataset.h"
#include "relievo/align/panel_albedos.h"
#include "relievo/align/panel_selection.h"
#include "relievo/core/image.h"
#include "relievo/core/progress.h"

namespace relievo {

struct RadiometricCalibrationOptions {
  // Overrides the albedos in the metadata and the QR code. If not empty, unusable panels are an
  // error instead of a warning.
  PanelAlbedos panel_albedos;
  // If true, panels calibrate either all scene captures or none, as a mosaic requires.
  bool should_use_uniform_source = false;
};

// Throws if `albedos` names a band that `dataset` does not have.
void ValidatePanelAlbedos(const PanelAlbedos& albedos, const MultispectralDataset& dataset);

// Sets `BandImage::reflectance_scale` throughout `dataset`. `observations` has one element per
// capture and must have been passed to `SelectPanelCaptures`.
void CalibrateRadiometry(std::span<const PanelObservation> observations,
                         const RadiometricCalibrationOptions& options,
                         MultispectralDataset& dataset, Progress& progress);

// Converts the `channels` of `capture`, one per band of `dataset`, from radiance to reflectance.
void ConvertToReflectance(const MultispectralDataset& dataset, const Capture& capture,
                          std::span<GrayImage> channels);

}  // namespace relievo
