#pragma once

#include <gdal_priv.h>

#include "relievo/core/band.h"

namespace relievo {

// Registers the required GDAL drivers. For its lifetime, disables GDAL's error output, network
// access and sidecar files on the current thread.
class GdalScope {
 public:
  GdalScope();
  GdalScope(const GdalScope&) = delete;
  GdalScope& operator=(const GdalScope&) = delete;
  ~GdalScope();

 private:
  CPLErrorHandlerPusher quiet_error_handler_{CPLQuietErrorHandler};
  CPLConfigOptionSetter disable_sidecar_files_{"GDAL_PAM_ENABLED", "NO", false};
  CPLConfigOptionSetter disable_directory_scan_{"GDAL_DISABLE_READDIR_ON_OPEN", "EMPTY_DIR", false};
};

// A progress function that makes a GDAL operation fail once a stop is requested.
int ContinueUnlessCancelled(double fraction, const char* message, void* data);

// Stores `label` in the description and metadata items that GDAL and QGIS recognize.
void SetBandLabel(const BandLabel& label, GDALRasterBand& band);

inline GDALDriver* GetGdalDriver(const char* name) {
  return GetGDALDriverManager()->GetDriverByName(name);
}

}  // namespace relievo
