#pragma once

#include <format>
#include <string>
#include <string_view>

namespace relievo {

// An out-of-line `std::vformat`. Templates in headers call it so that the formatting code is
// instantiated once instead of in every translation unit.
std::string FormatArguments(std::string_view format, std::format_args arguments);

}  // namespace relievo
