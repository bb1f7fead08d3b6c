#include "relievo/io/gpmf.h"

#include <gmock/gmock.h>

#include <format>

#include "relievo/synth/random.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

std::string EncodeBigEndian(size_t byte_count, std::initializer_list<int64_t> values) {
  std::string bytes;
  for (const int64_t value : values) {
    for (size_t i = byte_count; i-- > 0;) bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

std::string EncodeGpmfEntry(const std::string& key, char type, int sample_bytes,
                            const std::string& value) {
  return key + type + static_cast<char>(sample_bytes) +
         EncodeBigEndian(2, {std::ssize(value) / sample_bytes}) + value +
         std::string((4 - value.size() % 4) % 4, '\0');
}

std::string EncodeGpmfDevice(std::initializer_list<std::string> streams) {
  std::string entries = EncodeGpmfEntry("DVNM", 'c', 6, "Camera");
  for (const std::string& stream : streams) entries += EncodeGpmfEntry("STRM", '\0', 4, stream);
  return EncodeGpmfEntry("DEVC", '\0', 4, entries);
}

// Two samples, at 33.5 N 117.25 W and at 33.75 N 117.5 W.
std::string EncodeGps5Stream(int fix_dimension, int dop_percent) {
  return EncodeGpmfEntry("GPSF", 'L', 4, EncodeBigEndian(4, {fix_dimension})) +
         EncodeGpmfEntry("GPSP", 'S', 2, EncodeBigEndian(2, {dop_percent})) +
         EncodeGpmfEntry("SCAL", 'l', 4,
                         EncodeBigEndian(4, {10000000, 10000000, 1000, 1000, 100})) +
         EncodeGpmfEntry("GPS5", 'l', 20,
                         EncodeBigEndian(4, {335000000, -1172500000, -20500, 0, 0, 337500000,
                                             -1175000000, -21000, 0, 0}));
}

// Two samples at 45.5 S 9.25 E, of which only the second has a fix.
std::string EncodeGps9Stream() {
  const std::string fields = EncodeBigEndian(4, {-455000000, 92500000, 140500, 0, 0, 8400, 1000});
  return EncodeGpmfEntry("GPSA", 'F', 4, "MSLV") + EncodeGpmfEntry("TYPE", 'c', 9, "lllllllSS") +
         EncodeGpmfEntry(
             "SCAL", 'l', 4,
             EncodeBigEndian(4, {10000000, 10000000, 1000, 1000, 100, 1, 1000, 100, 1})) +
         EncodeGpmfEntry(
             "GPS9", '?', 32,
             fields + EncodeBigEndian(2, {9999, 0}) + fields + EncodeBigEndian(2, {200, 3}));
}

GnssTrack ParseGps5Stream(int fix_dimension, int dop_percent) {
  return ParseGpmfPayload(EncodeGpmfDevice({EncodeGps5Stream(fix_dimension, dop_percent)}), 4, 5)
      .value();
}

TEST(Gpmf, ScalesGps5SamplesAndSpacesThemEvenly) {
  const GnssTrack track = ParseGps5Stream(3, 200);
  EXPECT_EQ(FindSampleAt(track, 4.4).value().gnss.position, Eigen::Vector3d(-117.25, 33.5, -20.5));
  EXPECT_EQ(FindSampleAt(track, 4.6).value().gnss.position, Eigen::Vector3d(-117.5, 33.75, -21));
  EXPECT_EQ(track.at(0).gnss.horizontal_stddev_m, 3);
  EXPECT_TRUE(track.at(0).is_height_ellipsoidal);
}

TEST(Gpmf, OmitsSamplesWithoutPreciseFix) {
  EXPECT_THAT(ParseGps5Stream(0, 200), testing::IsEmpty());
  EXPECT_THAT(ParseGps5Stream(3, 9999), testing::IsEmpty());
}

TEST(Gpmf, HasNoHeightWithTwoDimensionalFix) {
  EXPECT_THAT(ParseGps5Stream(2, 200).at(0).gnss.position.z(), testing::IsNan());
}

TEST(Gpmf, PrefersGps9AndReadsItsFixPerSample) {
  const GnssTrack track =
      ParseGpmfPayload(EncodeGpmfDevice({EncodeGps5Stream(3, 200), EncodeGps9Stream()}), 0, 1)
          .value();
  ASSERT_EQ(track.size(), 1);
  EXPECT_EQ(track[0].start_s, 0.5);
  EXPECT_EQ(track[0].gnss.position, Eigen::Vector3d(9.25, -45.5, 140.5));
  EXPECT_FALSE(track[0].is_height_ellipsoidal);
}

TEST(Gpmf, HasNoTrackWithoutGpsStream) {
  EXPECT_FALSE(ParseGpmfPayload(EncodeGpmfDevice({EncodeGpmfEntry("ACCL", 's', 2, "ab")}), 0, 1));
}

TEST(Gpmf, ReturnsOnlyValidSamplesForCorruptPayloads) {
  SeededRandom random(1);
  int sample_count = 0;
  for (int iteration = 0; iteration < 5000; ++iteration) {
    std::string payload =
        EncodeGpmfDevice({iteration % 2 == 0 ? EncodeGps5Stream(3, 200) : EncodeGps9Stream()});
    const auto sample_offset = [&] {
      return random.SampleInt(0, static_cast<int>(payload.size()) - 1);
    };
    for (int i = 0; i <= iteration % 5; ++i)
      payload[sample_offset()] = static_cast<char>(random.SampleInt(0, 255));
    if (iteration % 7 == 0) payload.resize(sample_offset());
    for (const GnssSample& sample : ParseGpmfPayload(payload, 0, 1).value_or({})) {
      ++sample_count;
      ASSERT_TRUE(sample.start_s >= 0 && sample.start_s < sample.end_s && sample.end_s <= 1);
      ASSERT_LE(std::abs(sample.gnss.position.x()), 180);
      ASSERT_LE(std::abs(sample.gnss.position.y()), 90);
      ASSERT_FALSE(std::isinf(sample.gnss.position.z()));
      ASSERT_LE(sample.gnss.horizontal_stddev_m, 15);
    }
  }
  EXPECT_GT(sample_count, 1000);
}

TEST(Gpmf, ReadsPayloadTimesFromVideo) {
  const TempDirectory directory;
  const std::string payload = EncodeGpmfDevice({EncodeGps5Stream(3, 200)});
  WriteFile(directory / "payloads", EncodeGpmfDevice({EncodeGps5Stream(0, 9999)}) + payload);
  // FFmpeg cannot create a GPMF track, so the payloads are stored as the frames of a raw video
  // track, which is then relabeled.
  const Path path = directory / "a.mov";
  GetCommandOutput({"ffmpeg", "-v", "error", "-f", "rawvideo", "-pixel_format", "rgba",
                    "-framerate", "1", "-video_size", std::format("{}x1", payload.size() / 4), "-i",
                    directory / "payloads", "-c", "copy", "-tag:v", "RGBA", path});
  std::string bytes = ReadFile(path);
  bytes.replace(bytes.rfind("RGBA"), 4, "gpmd").replace(bytes.rfind("mhlrvide"), 8, "mhlrmeta");
  WriteFile(path, bytes);
  const GnssTrack track = ReadGpmfTrack(path).value();
  EXPECT_FALSE(FindSampleAt(track, 0.5));
  EXPECT_EQ(FindSampleAt(track, 1.75).value().gnss.position, Eigen::Vector3d(-117.5, 33.75, -21));
}

}  // namespace
}  // namespace relievo
