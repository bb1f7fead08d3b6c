#include "relievo/io/gpmf.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>
#include <span>

#include "io/images/ffmpeg.h"

namespace relievo {
namespace {

// A key-length-value entry.
struct GpmfEntry {
  std::string_view key;
  std::string_view type;  // One character.
  std::string_view value;
};

// The last entry of each key in a stream.
using GpmfStream = std::map<std::string_view, GpmfEntry>;

// `bytes` must have at least sizeof(T) elements.
template <typename T>
T DecodeBigEndian(std::string_view bytes) {
  std::array<char, sizeof(T)> reversed{};
  std::ranges::reverse_copy(bytes.substr(0, sizeof(T)), reversed.begin());
  return std::bit_cast<T>(reversed);
}

// Returns the entries of one nesting level, up to the first that exceeds `bytes`.
std::vector<GpmfEntry> SplitGpmfEntries(std::string_view bytes) {
  constexpr size_t kHeaderBytes = 8, kAlignmentBytes = 4;
  std::vector<GpmfEntry> entries;
  while (bytes.size() >= kHeaderBytes) {
    const size_t value_bytes = size_t{DecodeBigEndian<uint8_t>(bytes.substr(5))} *
                               DecodeBigEndian<uint16_t>(bytes.substr(6));
    if (value_bytes > bytes.size() - kHeaderBytes) break;
    entries.push_back(
        {bytes.substr(0, 4), bytes.substr(4, 1), bytes.substr(kHeaderBytes, value_bytes)});
    const size_t word_count = (value_bytes + kAlignmentBytes - 1) / kAlignmentBytes;
    bytes.remove_prefix(std::min(bytes.size(), kHeaderBytes + word_count * kAlignmentBytes));
  }
  return entries;
}

// Removes one number from the front of `bytes`. Returns nothing if it is truncated.
template <typename T>
std::optional<double> ConsumeGpmfNumber(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  const T number = DecodeBigEndian<T>(bytes);
  bytes.remove_prefix(sizeof(T));
  return number;
}

std::optional<double> ConsumeGpmfNumber(char type, std::string_view& bytes) {
  switch (type) {
    case 'B':
      return ConsumeGpmfNumber<uint8_t>(bytes);
    case 's':
      return ConsumeGpmfNumber<int16_t>(bytes);
    case 'S':
      return ConsumeGpmfNumber<uint16_t>(bytes);
    case 'l':
      return ConsumeGpmfNumber<int32_t>(bytes);
    case 'L':
      return ConsumeGpmfNumber<uint32_t>(bytes);
    case 'f':
      return ConsumeGpmfNumber<float>(bytes);
    case 'd':
      return ConsumeGpmfNumber<double>(bytes);
    default:
      return std::nullopt;
  }
}

// Returns the text of `key` without its null padding, or an empty string if it is missing.
std::string_view GetGpmfText(const GpmfStream& stream, std::string_view key) {
  const std::string_view value = stream.contains(key) ? stream.at(key).value : "";
  return value.substr(0, value.find('\0'));
}

// Returns the fields of all samples of `key`, or an empty vector if it is missing or malformed.
std::vector<double> GetGpmfNumbers(const GpmfStream& stream, std::string_view key) {
  if (!stream.contains(key)) return {};
  const GpmfEntry& entry = stream.at(key);
  const std::string_view types = entry.type == "?" ? GetGpmfText(stream, "TYPE") : entry.type;
  std::vector<double> numbers;
  for (std::string_view bytes = entry.value; !types.empty() && !bytes.empty();) {
    const std::optional<double> number =
        ConsumeGpmfNumber(types[numbers.size() % types.size()], bytes);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

// Returns the streams of all devices.
std::vector<GpmfStream> ListGpmfStreams(std::string_view payload) {
  std::vector<GpmfStream> streams;
  for (const GpmfEntry& device : SplitGpmfEntries(payload)) {
    if (device.key != "DEVC") continue;
    for (const GpmfEntry& device_entry : SplitGpmfEntries(device.value)) {
      if (device_entry.key != "STRM") continue;
      GpmfStream& stream = streams.emplace_back();
      for (const GpmfEntry& entry : SplitGpmfEntries(device_entry.value)) stream[entry.key] = entry;
    }
  }
  return streams;
}

// A sample starts with latitude, longitude and height. That of GPS9 ends with the dilution of
// precision (DOP) and the fix dimension, which a GPS5 stream states once in GPSP and GPSF.
GnssTrack ParseGpsStream(const GpmfStream& stream, std::string_view key, double start_s,
                         double end_s) {
  constexpr double kMaxDop = 10, kRangeStddevM = 1.5;
  const bool is_gps9 = key == "GPS9";
  const size_t field_count = is_gps9 ? 9 : 5;
  std::vector<double> fields = GetGpmfNumbers(stream, key);
  const std::vector<double> divisors = GetGpmfNumbers(stream, "SCAL");
  if (fields.size() % field_count != 0 || (divisors.size() != 1 && divisors.size() != field_count))
    return {};
  for (size_t i = 0; i < fields.size(); ++i) fields[i] /= divisors[i % divisors.size()];
  const auto get_stream_number = [&](std::string_view number_key) {
    const std::vector<double> numbers = GetGpmfNumbers(stream, number_key);
    return numbers.empty() ? NAN : numbers[0];
  };
  const double stream_dop = get_stream_number("GPSP") / 100;
  const double stream_fix_dimension = get_stream_number("GPSF");
  const bool is_height_ellipsoidal = GetGpmfText(stream, "GPSA") != "MSLV";
  const size_t sample_count = fields.size() / field_count;
  const auto get_time_s = [&](size_t index) {
    return std::lerp(start_s, end_s,
                     static_cast<double>(index) / static_cast<double>(sample_count));
  };
  GnssTrack track;
  for (size_t i = 0; i < sample_count; ++i) {
    const std::span sample = std::span(fields).subspan(i * field_count, field_count);
    const double dop = is_gps9 ? sample[7] : stream_dop;
    const double fix_dimension = is_gps9 ? sample[8] : stream_fix_dimension;
    if (!(fix_dimension >= 2 && dop >= 0 && dop <= kMaxDop)) continue;
    const Eigen::Vector3d position(sample[1], sample[0], fix_dimension >= 3 ? sample[2] : NAN);
    AppendValidSample(
        {get_time_s(i), get_time_s(i + 1), {position, dop * kRangeStddevM}, is_height_ellipsoidal},
        track);
  }
  return track;
}

}  // namespace

std::optional<GnssTrack> ParseGpmfPayload(std::string_view payload, double start_s, double end_s) {
  const std::vector<GpmfStream> streams = ListGpmfStreams(payload);
  for (const std::string_view key : {"GPS9", "GPS5"}) {
    for (const GpmfStream& stream : streams) {
      if (stream.contains(key)) return ParseGpsStream(stream, key, start_s, end_s);
    }
  }
  return std::nullopt;
}

std::optional<GnssTrack> ReadGpmfTrack(const Path& video_path) {
  std::string stream_index;
  RunFfprobe(video_path, "d", "stream=index,codec_tag_string", [&](const ProbeSection& stream) {
    if (stream.GetText("codec_tag_string") == "gpmd") stream_index = stream.GetText("index");
  });
  if (stream_index.empty()) return std::nullopt;
  std::vector<ProbeSection> packets;
  RunFfprobe(video_path, stream_index, "packet=pts_time,duration_time,size",
             [&](const ProbeSection& packet) { packets.push_back(packet); });
  std::optional<GnssTrack> track;
  const auto read_payloads = [&](std::FILE* stream) {
    constexpr double kMaxPayloadBytes = 1 << 26;
    double previous_duration_s = INFINITY;
    for (const ProbeSection& packet : packets) {
      std::string payload(
          static_cast<size_t>(std::clamp(packet.GetNumber("size"), 0.0, kMaxPayloadBytes)), '\0');
      payload.resize(std::fread(payload.data(), 1, payload.size(), stream));
      const double start_s = packet.GetNumber("pts_time");
      double duration_s = packet.GetNumber("duration_time");
      // FFmpeg 5 extends the last packet to the end of the video.
      if (&packet == &packets.back()) duration_s = std::min(duration_s, previous_duration_s);
      previous_duration_s = duration_s;
      const std::optional<GnssTrack> samples =
          ParseGpmfPayload(payload, start_s, start_s + duration_s);
      if (samples) (track ? *track : track.emplace()).append_range(*samples);
    }
  };
  RunFfmpeg(video_path, {}, {"-map", "0:" + stream_index, "-c", "copy", "-f", "data", "-"},
            read_payloads);
  if (track) std::ranges::stable_sort(*track, {}, &GnssSample::start_s);
  return track;
}

}  // namespace relievo
