#include "relievo/io/library_settings.h"

#include <gdal.h>

#include <cstdint>
#include <exiv2/exiv2.hpp>

namespace relievo {

void ConfigureIoLibraries() {
  constexpr int64_t kGdalCacheBytes = 64 << 20;
  GDALSetCacheMax64(kGdalCacheBytes);
  Exiv2::LogMsg::setLevel(Exiv2::LogMsg::mute);
#ifdef EXV_ENABLE_BMFF
  Exiv2::enableBMFF();
#endif
}

}  // namespace relievo
