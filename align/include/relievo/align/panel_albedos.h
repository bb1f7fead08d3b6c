#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace relievo {

// The reflectance of a calibration panel, in (0, 1], keyed by normalized band name or by wavelength
// in nanometers. The empty key is the default for all other bands.
using PanelAlbedos = std::map<std::string, double>;

// Parses the values of --panel, such as "0.5", "NIR=0.61" and "668=0.68". Throws if a value is
// malformed or out of range, or if a band is repeated.
PanelAlbedos ParsePanelAlbedos(std::span<const std::string> arguments);

// Converts `name` to lowercase and removes separators, since manufacturers differ in how they spell
// names such as "Red edge".
std::string NormalizeBandName(std::string_view name);

}  // namespace relievo
