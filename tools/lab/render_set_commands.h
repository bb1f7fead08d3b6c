#pragma once

#include <CLI/CLI.hpp>

namespace relievo {

// Adds the subcommands that render a synthetic image set with its ground truth.
void AddRenderSetCommands(CLI::App& app);

}  // namespace relievo
