#include "relievo/io/pfm.h"

#include <algorithm>
#include <format>
#include <locale>
#include <sstream>

#include "io/images/codecs.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

template <typename T>
void WritePfmFile(const Path& path, std::string_view magic, const Image<T>& image) {
  WriteFile(path, [&](std::ostream& stream) {
    stream << std::format("{}\n{} {}\n-1\n", magic, image.width(), image.height());
    for (int y = image.height() - 1; y >= 0; --y) {
      WriteValues<T>(stream, {image.Row(y), image.Row(y + 1)});
    }
  });
}

}  // namespace

Image<float> ReadPfm(const Path& path) {
  std::istringstream stream(ReadFile(path));
  stream.imbue(std::locale::classic());
  std::string magic;
  int width = 0, height = 0;
  double scale = 0;
  if (!(stream >> magic >> width >> height >> scale) || magic != "Pf") {
    throw Error("{} is not a single-channel PFM file", path.string());
  }
  stream.ignore(2, '\n');
  ValidateImageSize(path, width, height);
  const std::streamsize row_bytes = std::streamsize{4} * width;
  const std::streamsize expected_bytes = row_bytes * height;
  const std::streamsize remaining_bytes = stream.rdbuf()->in_avail();
  if (remaining_bytes < expected_bytes)
    throw Error("{} is truncated: expected {} bytes, {} remain", path.string(), expected_bytes,
                remaining_bytes);
  const bool is_big_endian = scale > 0;
  Image<float> image(width, height);
  for (int y = height - 1; y >= 0; --y) {
    char* row = reinterpret_cast<char*>(image.Row(y));
    stream.read(row, row_bytes);
    for (char* value = row; is_big_endian && value < row + row_bytes; value += 4) {
      std::reverse(value, value + 4);
    }
  }
  return image;
}

void WritePfm(const Path& path, const Image<float>& image) { WritePfmFile(path, "Pf", image); }

void WritePfm(const Path& path, const Image<std::array<float, 3>>& image) {
  WritePfmFile(path, "PF", image);
}

}  // namespace relievo
