#include <dlfcn.h>

#include "relievo/core/error.h"
#include "relievo/nn/onnx_model.h"

namespace relievo {
namespace {

// Returns the dynamic loader's search path for the program or module that contains this code. Its
// run path locates the files in a build tree, an installed tree and a wheel alike.
std::vector<std::filesystem::path> ListLibraryDirectories() {
  Dl_info symbol_info;
  void* module = nullptr;
  Dl_serinfo header;
  if (dladdr1(reinterpret_cast<void*>(&ListLibraryDirectories), &symbol_info, &module,
              RTLD_DL_LINKMAP) == 0 ||
      dlinfo(module, RTLD_DI_SERINFOSIZE, &header) != 0) {
    return {};
  }
  std::vector<Dl_serinfo> buffer(header.dls_size / sizeof(header) + 1, header);
  if (dlinfo(module, RTLD_DI_SERINFO, buffer.data()) != 0) return {};
  std::vector<std::filesystem::path> directories;
  for (const Dl_serpath& entry : std::span(&buffer[0].dls_serpath[0], header.dls_cnt))
    directories.emplace_back(entry.dls_name);
  return directories;
}

}  // namespace

std::filesystem::path FindInferenceFile(std::string_view file_name) {
  for (const std::filesystem::path& directory : ListLibraryDirectories()) {
    std::error_code error;
    if (std::filesystem::path path = directory / "inference" / file_name; exists(path, error))
      return path;
  }
  throw Error(
      "lib/relievo/inference/{} is missing; reinstall Relievo, or add its lib/relievo directory to "
      "LD_LIBRARY_PATH",
      file_name);
}

}  // namespace relievo
