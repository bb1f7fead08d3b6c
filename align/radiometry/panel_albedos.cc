#include "relievo/align/panel_albedos.h"

#include <algorithm>

#include "relievo/core/error.h"
#include "relievo/core/text.h"

namespace relievo {

PanelAlbedos ParsePanelAlbedos(std::span<const std::string> arguments) {
  PanelAlbedos albedos;
  for (const std::string& argument : arguments) {
    const size_t equals_index = argument.find('=');
    const std::string band_name = NormalizeBandName(
        equals_index == std::string::npos ? "" : argument.substr(0, equals_index));
    // Without a band name, npos + 1 wraps around to 0.
    const size_t value_index =
        std::min(argument.find_first_not_of(' ', equals_index + 1), argument.size());
    const double albedo = ParseNumber<double>(argument.substr(value_index)).value_or(0);
    if (!(albedo > 0 && albedo <= 1))
      throw Error("--panel: '{}' is not a reflectance between 0 and 1, such as 0.5 or nir=0.61",
                  argument);
    if (!albedos.emplace(band_name, albedo).second)
      throw Error("--panel: '{}' repeats a band; name each band once, as in red=0.68,nir=0.61",
                  argument);
  }
  return albedos;
}

std::string NormalizeBandName(std::string_view name) {
  std::string normalized = ToLower(name);
  std::erase_if(normalized, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return normalized;
}

}  // namespace relievo
