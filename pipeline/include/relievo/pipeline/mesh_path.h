#pragma once

#include <filesystem>

namespace relievo {

// Returns the path of the untextured mesh among the results in `output_directory`, which may not
// exist. It is mesh.ply, unless that file was the input of `--mesh`.
std::filesystem::path FindMeshPath(const std::filesystem::path& output_directory);

}  // namespace relievo
