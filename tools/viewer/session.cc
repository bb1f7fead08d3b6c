#include "tools/viewer/session.h"

#include "pipeline/runtime/output_directory.h"
#include "relievo/pipeline/recorded_command.h"
#include "tools/viewer/router.h"

namespace relievo {

void CheckPathWithin(const Path& directory, const std::string& name) {
  if (name.contains('\0') || !IsWithin(directory / name, directory)) {
    throw HttpError(HttpStatus::kForbidden, "{} is not served, since it resolves to outside {}",
                    name, directory.string());
  }
}

Path ResolveFileWithin(const Path& directory, const std::string& name) {
  // Checked first, so that the response does not reveal whether a file outside exists.
  CheckPathWithin(directory, name);
  std::error_code error;
  Path path = canonical(directory / name, error);
  if (error || !is_regular_file(path))
    throw HttpError(HttpStatus::kNotFound, "{} has no file {}", directory.string(), name);
  return path;
}

ViewerSession::ViewerSession(const Path& output_directory, std::optional<Path> image_directory)
    : output_directory_(canonical(output_directory)),
      image_directory_override_(std::move(image_directory)) {
  if (image_directory_override_) image_directory_override_ = canonical(*image_directory_override_);
}

std::optional<Path> ViewerSession::FindImageDirectory() const {
  if (image_directory_override_) return image_directory_override_;
  const std::optional<RecordedCommand> command = ReadRecordedCommand(output_directory_);
  std::error_code not_accessible;
  if (!command || !is_directory(command->image_directory, not_accessible)) return std::nullopt;
  return command->image_directory;
}

Path ViewerSession::ResolveOutputPath(const std::string& name) const {
  return ResolveFileWithin(output_directory_, name);
}

Path ViewerSession::ResolveImagePath(const std::string& name) const {
  const std::optional<Path> directory = FindImageDirectory();
  if (!directory) {
    throw HttpError(HttpStatus::kNotFound,
                    "cannot find the images of {}; specify their directory with --photos",
                    output_directory_.string());
  }
  return ResolveFileWithin(*directory, name);
}

bool ViewerSession::ContainsOutput(const std::string& name) const {
  const Path path = output_directory_ / name;
  return is_regular_file(path) && IsWithin(path, output_directory_);
}

}  // namespace relievo
