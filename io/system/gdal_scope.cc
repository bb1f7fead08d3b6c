#include "io/system/gdal_scope.h"

#include <cpl_http.h>
#include <gdal_frmts.h>
#include <ogrsf_frmts.h>

#include <mutex>
#include <string>

#include "relievo/core/cancellation.h"

namespace relievo {

GdalScope::GdalScope() {
  static std::once_flag registration_flag;
  std::call_once(registration_flag, [] {
    GDALRegister_GTiff();
    GDALRegister_COG();
    GDALRegister_PNG();
    GDALRegister_MEM();
    RegisterOGRGeoJSON();
    RegisterOGRGeoPackage();
  });
  CPLErrorReset();
  // Fail all HTTP requests: a GeoJSON file can specify its CRS as a URL.
  CPLHTTPPushFetchCallback(
      [](const char*, CSLConstList, GDALProgressFunc, void*, CPLHTTPFetchWriteFunc, void*, void*) {
        auto* error_result = static_cast<CPLHTTPResult*>(CPLCalloc(1, sizeof(CPLHTTPResult)));
        error_result->nStatus = 1;
        return error_result;
      },
      nullptr);
}

GdalScope::~GdalScope() { CPLHTTPPopFetchCallback(); }

void SetBandLabel(const BandLabel& label, GDALRasterBand& band) {
  band.SetDescription(label.name.c_str());
  if (label.wavelength_nm == 0) return;
  band.SetMetadataItem("wavelength", std::to_string(label.wavelength_nm).c_str());
  band.SetMetadataItem("wavelength_units", "nm");
}

int ContinueUnlessCancelled(double /*fraction*/, const char* /*message*/, void* /*data*/) {
  return GetCurrentStopToken().stop_requested() ? FALSE : TRUE;
}

}  // namespace relievo
