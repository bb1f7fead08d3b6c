#pragma once

#include <optional>
#include <string>

namespace relievo {

// Returns the EPSG code of the projected CRS whose registered name is `name`, such as
// "ETRS89 / UTM zone 32N + DHHN2016 height". An unknown vertical part is omitted.
std::optional<std::string> FindCrsCodeByName(const std::string& name);

}  // namespace relievo
