#include "relievo/io/video.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <sstream>

#include "io/images/codecs.h"
#include "io/images/ffmpeg.h"
#include "io/images/hdr_filter.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

// Includes the last line of FFmpeg's `messages`.
[[noreturn]] void ThrowInvalidVideo(const Path& path, std::string_view messages) {
  const std::vector<std::string_view> lines = SplitFields(messages, "\n");
  const std::string url = "file:" + absolute(path).string() + ": ";
  throw Error(
      "cannot read {}: it is not a valid video, or is truncated{}", path.string(),
      lines.empty() ? "" : " (FFmpeg: " + ReplaceFirst(std::string(lines.back()), url, "") + ")");
}

std::string MakeVideoFilter(const VideoHeader& header) {
  std::string filter = "yadif=deint=interlaced,scale=";
  // A full sphere is 2:1 with square pixels, whatever the aspect ratio of its storage.
  filter += header.is_equirectangular ? "2*trunc(iw/2):trunc(iw/2)" : "iw*sar:ih";
  if (header.hdr_transfer) filter += "," + MakeHdrToSrgbFilter(*header.hdr_transfer);
  return filter;
}

std::optional<HdrTransfer> ParseHdrTransfer(std::string_view name) {
  if (name == "arib-std-b67") return HdrTransfer::kHlg;
  if (name == "smpte2084") return HdrTransfer::kPq;
  return std::nullopt;
}

// Parses ISO 8601 in UTC. Returns nothing for a malformed time, or one before 1970.
std::optional<double> ParseCreationTime(const std::string& text) {
  std::chrono::sys_time<std::chrono::microseconds> time;
  std::istringstream stream(text);
  stream >> std::chrono::parse("%FT%T", time);
  const double time_s = std::chrono::duration<double>(time.time_since_epoch()).count();
  return stream && time_s > 0 ? std::optional(time_s) : std::nullopt;
}

// Throws unless the video `streams` have one projection center and a camera model for it.
void CheckVideoProjection(const Path& path, std::span<const ProbeSection> streams) {
  // GoPro's .360 format has two streams, each a row of three cube faces with unblended overlaps.
  constexpr double kMinCubeRowAspectRatio = 3;
  const auto is_cube_row = [](const ProbeSection& stream) {
    return stream.GetNumber("width") >= kMinCubeRowAspectRatio * stream.GetNumber("height");
  };
  std::string layout = streams[0].GetText("projection");
  if (streams.size() == 2 && std::ranges::all_of(streams, is_cube_row)) {
    layout = "unstitched cube map";
  } else if (layout == "equirectangular") {
    const std::string stereo_mode = streams[0].GetText("type");
    if (stereo_mode.empty() || stereo_mode == "2D" || stereo_mode == "unspecified") return;
    layout = "stereoscopic";
  } else if (layout != "cubemap" && !layout.ends_with("equirectangular")) {
    return;
  }
  throw Error(
      "cannot use {}: its spherical layout ({}) is not supported; export it as a monoscopic, "
      "equirectangular 360-degree video with the camera's software",
      path.string(), layout);
}

}  // namespace

VideoHeader ReadVideoHeader(const Path& path) {
  std::vector<ProbeSection> streams;
  ProbeSection container;
  const ProgramResult result = RunFfprobe(
      path, "V",
      "stream=width,height,avg_frame_rate,nb_frames,duration,color_transfer:"
      "stream_side_data_list:format=duration:format_tags=creation_time",
      [&](const ProbeSection& section) {
        (section.entries.contains("width") ? streams.emplace_back() : container) = section;
      });
  if (streams.empty() || streams[0].GetNumber("width") == 0)
    ThrowInvalidVideo(path, result.stderr_tail);
  CheckVideoProjection(path, streams);
  const ProbeSection& stream = streams[0];
  // The container's duration includes the audio.
  const double duration_s = stream.GetNumber("duration", container.GetNumber("duration"));
  return {.size = ValidateImageSize(path, static_cast<int>(stream.GetNumber("width")),
                                    static_cast<int>(stream.GetNumber("height"))),
          .duration_s = duration_s,
          // An edit list may play fewer frames than are stored.
          .declared_frame_count = std::min(stream.GetNumber("nb_frames"),
                                           duration_s * stream.GetNumber("avg_frame_rate")),
          .creation_time_s = ParseCreationTime(container.GetText("TAG:creation_time")),
          .hdr_transfer = ParseHdrTransfer(stream.GetText("color_transfer")),
          .is_equirectangular = stream.GetText("projection") == "equirectangular"};
}

VideoDecodingSummary ReadVideoFrames(const Path& path, const VideoHeader& header,
                                     const std::function<void(ColorImage)>& on_frame) {
  constexpr double kMinDecodedFraction = 0.9;
  int frame_count = 0;
  // Forcing one constant rate on the input and the output passes each frame exactly once. FFmpeg
  // 5.0 has no -fps_mode, and 9 has no -vsync.
  const ProgramResult result = RunFfmpeg(
      path, {"-r", "1"},
      {"-map", "0:V:0", "-r", "1", "-vf", MakeVideoFilter(header), "-pix_fmt", "rgba", "-c:v",
       "pam", "-f", "image2pipe", "-"},
      [&](std::FILE* stream) {
        for (int width = 0, height = 0;
             // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): 6 digits fit.
             std::fscanf(stream,
                         "P7 WIDTH %6d HEIGHT %6d DEPTH 4 MAXVAL 255 TUPLTYPE RGB_ALPHA ENDHDR",
                         &width, &height) == 2 &&
             std::fgetc(stream) == '\n';
             ++frame_count) {
          const ImageSize size = ValidateImageSize(path, width, height);
          ColorImage frame(size.width, size.height);
          if (std::fread(frame.begin(), sizeof(Color), frame.size(), stream) != frame.size())
            return;
          on_frame(std::move(frame));
        }
      });
  if (frame_count == 0 || result.exit_status != 0) ThrowInvalidVideo(path, result.stderr_tail);
  // Matroska declares no frame count, but its demuxer reports an unexpected end.
  return {frame_count, frame_count < kMinDecodedFraction * header.declared_frame_count ||
                           result.stderr_tail.contains("ended prematurely")};
}

std::vector<double> ReadFrameTimes(const Path& path, int frame_count) {
  std::vector<double> presentation_times_s, decoding_times_s;
  const ProgramResult result =
      RunFfprobe(path, "V:0", "packet=pts_time,dts_time,flags", [&](const ProbeSection& packet) {
        if (packet.GetText("flags").contains('D')) return;  // An edit list discards it.
        if (const double time_s = packet.GetNumber("pts_time", NAN); !std::isnan(time_s))
          presentation_times_s.push_back(time_s);
        if (const double time_s = packet.GetNumber("dts_time", NAN); !std::isnan(time_s))
          decoding_times_s.push_back(time_s);
      });
  // AVI stores only decoding times.
  std::vector<double>& packet_times_s = presentation_times_s.size() >= decoding_times_s.size()
                                            ? presentation_times_s
                                            : decoding_times_s;
  if (packet_times_s.empty()) ThrowInvalidVideo(path, result.stderr_tail);
  std::ranges::sort(packet_times_s);
  // The counts differ if a frame is stored as two fields, or cannot be decoded.
  std::vector<double> times_s(frame_count);
  for (size_t i = 0; i < times_s.size(); ++i)
    times_s[i] = packet_times_s[i * packet_times_s.size() / times_s.size()] - packet_times_s[0];
  return times_s;
}

}  // namespace relievo
