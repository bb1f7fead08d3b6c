#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace relievo {

// Both are generated from the commands and flags of `app`.
std::string FormatManualPage(const CLI::App& app);
std::string FormatBashCompletion(const CLI::App& app);

}  // namespace relievo
