#include "relievo/io/dji_srt.h"

#include <algorithm>
#include <cmath>

#include "relievo/core/text.h"

namespace relievo {
namespace {

// Parses "HH:MM:SS,mmm". Returns NaN if `text` is malformed.
double ParseSrtTime(std::string_view text) {
  constexpr std::array kSecondsPerField = {3600.0, 60.0, 1.0, 1e-3};
  const std::vector<std::string_view> fields = SplitFields(text, ":,. \t");
  if (fields.size() < kSecondsPerField.size()) return NAN;
  double time_s = 0;
  for (size_t i = 0; i < kSecondsPerField.size(); ++i)
    time_s += kSecondsPerField[i] * ParseNumber<double>(fields[i]).value_or(NAN);
  return time_s;
}

// Returns the number after the first of `labels` that `tokens` contains, or NaN.
double FindLabeledNumber(std::span<const std::string_view> tokens,
                         std::initializer_list<std::string_view> labels) {
  for (const std::string_view label : labels) {
    const auto token = std::ranges::find(tokens, label);
    if (tokens.end() - token >= 2) return ParseNumber<double>(token[1]).value_or(NAN);
  }
  return NAN;
}

}  // namespace

Path FindSrtFile(const Path& video_path) {
  for (const char* extension : {".SRT", ".srt"}) {
    if (Path path = Path(video_path).replace_extension(extension); is_regular_file(path))
      return path;
  }
  return {};
}

GnssTrack ReadDjiSrt(const Path& path) {
  constexpr size_t kMaxFileBytes = size_t{256} << 20;
  constexpr std::string_view kArrow = "-->";
  const std::string text = ToLower(ReadFile(path, kMaxFileBytes));
  GnssTrack track;
  double start_s = NAN, end_s = NAN;
  for (const std::string_view line : SplitFields(text, "\r\n")) {
    if (const size_t arrow = line.find(kArrow); arrow != std::string_view::npos) {
      start_s = ParseSrtTime(line.substr(0, arrow));
      end_s = ParseSrtTime(line.substr(arrow + kArrow.size()));
      continue;
    }
    const std::vector<std::string_view> tokens = SplitFields(line, "[]:<> \t");
    // Some firmware misspells the longitude.
    const Eigen::Vector3d position(FindLabeledNumber(tokens, {"longitude", "longtitude"}),
                                   FindLabeledNumber(tokens, {"latitude"}),
                                   FindLabeledNumber(tokens, {"abs_alt", "altitude", "rel_alt"}));
    AppendValidSample({start_s, end_s, {position}}, track);
  }
  std::ranges::stable_sort(track, {}, &GnssSample::start_s);
  return track;
}

}  // namespace relievo
