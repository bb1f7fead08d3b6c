#include "relievo/pipeline/mesh_path.h"

#include "pipeline/runtime/output_names.h"

namespace relievo {

std::filesystem::path FindMeshPath(const std::filesystem::path& output_directory) {
  return output_directory /
         (exists(output_directory / kImportedMeshName) ? kImportedMeshName : kMeshName);
}

}  // namespace relievo
