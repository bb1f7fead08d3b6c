#include "pipeline/report/local_paths.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <string_view>
#include <system_error>

#include "relievo/pipeline/command_options.h"

namespace relievo {
namespace {

// Includes the syntax of PROJ strings, such as +nadgrids=@/grids/a.tif.
bool MayStartPath(std::string_view text, size_t offset) {
  return offset == 0 || std::string_view(" '\"(=,@").contains(text[offset - 1]);
}

// Returns the length of the absolute directory that `text` starts with, including its last
// separator, or 0 if there is none.
size_t MeasureAbsoluteDirectory(std::string_view text) {
  if (text.size() > 2 && text[1] == ':' && (text[2] == '\\' || text[2] == '/') && text[0] >= 'A')
    return text.substr(0, text.find_first_of(":,'\"", 2)).find_last_of("\\/") + 1;
  if (!text.starts_with('/')) return 0;
  // Only the file system can tell whether a space ends the path.
  size_t length = 1;
  std::error_code not_found;
  for (size_t separator = text.find('/', length);
       separator != std::string_view::npos &&
       is_directory(Path(text.substr(0, separator)), not_found);
       separator = text.find('/', length))
    length = separator + 1;
  length = text.substr(0, text.find_first_of(" ,'\"", length)).rfind('/') + 1;
  return length > 1 ? length : 0;
}

}  // namespace

std::vector<Path> ListPrivateDirectories(const Path& image_directory, const Path& output_directory,
                                         ReconstructOptions options) {
  std::vector<Path> directories = {image_directory, absolute(output_directory), output_directory,
                                   options.masks.value_or("")};
  std::vector<OptionDescription> descriptions = DescribeProcessingOptions(options);
  descriptions.append_range(DescribeInputOptions(options));
  for (const OptionDescription& option : descriptions) {
    if (option.type == OptionType::kPath)
      directories.push_back(Path(option.format()).parent_path());
  }
  // A subdirectory must be removed before its parent, or its name would remain.
  std::ranges::sort(directories, std::greater());
  return directories;
}

std::string RemoveLocalDirectories(std::string message, std::span<const Path> private_directories) {
  for (const Path& directory : private_directories) {
    if (!directory.has_relative_path()) continue;
    const std::string prefix = (directory / "").string();
    for (size_t offset = 0; (offset = message.find(prefix, offset)) != std::string::npos;) {
      if (MayStartPath(message, offset)) {
        message.erase(offset, prefix.size());
      } else {
        ++offset;
      }
    }
  }
  for (size_t offset = 0; offset < message.size(); ++offset) {
    if (MayStartPath(message, offset))
      message.erase(offset, MeasureAbsoluteDirectory(std::string_view(message).substr(offset)));
  }
  return message;
}

void RemoveDirectoriesFromNames(OrderedJson& document) {
  [](this const auto& process, OrderedJson& value, const std::string& key) -> void {
    if (value.is_structured()) {
      for (const auto& member : value.items())
        process(member.value(), value.is_array() ? key : member.key());
    } else if (value.is_string() &&
               (key.ends_with("name") || key == "crs" || key == "missing_grids")) {
      value = RemoveLocalDirectories(value.get<std::string>(), {});
    }
  }(document, "");
}

}  // namespace relievo
