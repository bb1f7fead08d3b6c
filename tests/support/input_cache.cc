#include "tests/support/input_cache.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace relievo {

void CopyGeneratedInput(const std::string& key, const Path& destination,
                        const std::function<void(const Path&)>& generate) {
  const char* cache_directory = std::getenv("RELIEVO_TEST_CACHE");
  create_directories(destination);
  if (cache_directory == nullptr) return generate(destination);

  const Path entry = Path(cache_directory) / key;
  if (!exists(entry)) {
    const Path temporary_entry = entry.string() + "." + std::to_string(getpid());
    create_directories(temporary_entry);
    generate(temporary_entry);
    std::error_code already_exists;  // A concurrent test may have stored the same files.
    rename(temporary_entry, entry, already_exists);
  }
  using std::filesystem::copy_options;
  copy(entry, destination, copy_options::recursive | copy_options::overwrite_existing);
}

}  // namespace relievo
