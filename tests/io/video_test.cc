#include "relievo/io/video.h"

#include <gmock/gmock.h>

#include <bit>
#include <cstring>

#include "relievo/io/keyframe_tags.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

class VideoFile : public testing::Test {
 protected:
  // Encodes 10 frames of 96x54 pixels at 10 frames per second.
  Path EncodeTestPattern(const std::string& name, const std::vector<std::string>& options = {}) {
    std::vector<std::string> command = {
        "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=s=96x54:r=10:d=1", "-c:v", "mpeg4"};
    command.append_range(options);
    command.push_back(directory / name);
    GetCommandOutput(command);
    return directory / name;
  }

  // Returns a video with Google's Spherical Video V1 metadata, which is a box in the track.
  Path EncodeSphericalVideo(const std::string& stereo_mode) {
    const Path path = EncodeTestPattern("sphere.mp4");
    const std::string box = std::string(4, '\0') +
                            "uuid\xff\xcc\x82\x63\xf8\x55\x4a\x93\x88\x14\x58\x7a\x02\x52\x1f\xdd"
                            "<GSpherical:Spherical>true</GSpherical:Spherical>"
                            "<GSpherical:Stitched>true</GSpherical:Stitched>"
                            "<GSpherical:StitchingSoftware>test</GSpherical:StitchingSoftware>"
                            "<GSpherical:ProjectionType>equirectangular</GSpherical:ProjectionType>"
                            "<GSpherical:StereoMode>" +
                            stereo_mode + "</GSpherical:StereoMode>";
    std::string bytes = ReadFile(path);
    bytes.insert(bytes.rfind("trak") + 4, box);
    for (const char* box_type : {"moov", "trak", "uuid"}) {
      char* size_field = &bytes[bytes.rfind(box_type) - 4];
      uint32_t size = 0;
      std::memcpy(&size, size_field, 4);
      size = std::byteswap(static_cast<uint32_t>(std::byteswap(size) + box.size()));
      std::memcpy(size_field, &size, 4);
    }
    WriteFile(path, bytes);
    return path;
  }

  static std::vector<double> DecodeFrameTimes(const Path& path) {
    return ReadFrameTimes(
        path, ReadVideoFrames(path, ReadVideoHeader(path), [](const ColorImage&) {}).frame_count);
  }

  TempDirectory directory;
};

TEST_F(VideoFile, DecodesEachFrameOnceWithItsTimeAtVariableRate) {
  const std::vector<double> times_s =
      DecodeFrameTimes(EncodeTestPattern("a.mkv", {"-vf", "setpts=N*N", "-bf", "2"}));
  ASSERT_EQ(times_s.size(), 10);
  for (int i = 0; i < 10; ++i) EXPECT_NEAR(times_s[i], 0.1 * i * i, 1e-3);
}

TEST_F(VideoFile, ReadsTimesOfReorderedFramesInEachContainer) {
  for (const char* name : {"a.avi", "a.mp4", "a.mts"}) {
    const std::vector<double> times_s = DecodeFrameTimes(EncodeTestPattern(name, {"-bf", "2"}));
    ASSERT_EQ(times_s.size(), 10) << name;
    for (int i = 0; i < 10; ++i) EXPECT_NEAR(times_s[i], 0.1 * i, 1e-3) << name;
  }
}

TEST_F(VideoFile, ReadsCreationTime) {
  EXPECT_FALSE(ReadVideoHeader(EncodeTestPattern("a.mp4")).creation_time_s);
  const Path path = EncodeTestPattern("b.mp4", {"-metadata", "creation_time=2024-05-01T10:00:00Z"});
  EXPECT_EQ(ReadVideoHeader(path).creation_time_s, 1'714'557'600);
}

TEST_F(VideoFile, DecodesSphericalVideoAsTwoToOne) {
  const Path path = EncodeSphericalVideo("mono");
  const VideoHeader header = ReadVideoHeader(path);
  EXPECT_TRUE(header.is_equirectangular);
  ReadVideoFrames(path, header, [](const ColorImage& frame) { EXPECT_EQ(frame.height(), 48); });
}

TEST_F(VideoFile, RejectsStereoscopicSphere) {
  EXPECT_THAT(GetErrorMessage([&] { ReadVideoHeader(EncodeSphericalVideo("top-bottom")); }),
              testing::HasSubstr("stereoscopic"));
}

TEST_F(VideoFile, RejectsUnstitchedCubeMap) {
  const Path path =
      EncodeTestPattern("a.360", {"-map", "0", "-map", "0", "-s", "128x42", "-f", "mp4"});
  EXPECT_THAT(GetErrorMessage([&] { ReadVideoHeader(path); }),
              testing::HasSubstr("unstitched cube map"));
}

TEST(KeyframeTags, AreReadWithTheOtherImageTags) {
  const TempDirectory directory;
  const Path path = directory / "a.jpg";
  WriteJpeg(path, ColorImage(64, 32, {}), 90);
  EXPECT_FALSE(ReadTags(path, {64, 32}).acquisition.is_video_frame);
  WriteKeyframeTags(path, {64, 32},
                    {.timestamp_s = 1'714'557'600.004167,
                     .gnss_sample = GnssSample{0, 1, {{9.25, -45.5, -20.5}}, true},
                     .is_equirectangular = true});
  const ImageTags tags = ReadTags(path, {64, 32});
  EXPECT_TRUE(tags.camera.is_equirectangular);
  EXPECT_TRUE(tags.acquisition.is_video_frame);
  EXPECT_NEAR(tags.acquisition.timestamp_s.value(), 1'714'557'600.004167, 1e-6);
  EXPECT_EQ(tags.acquisition.gnss.value().position, Eigen::Vector3d(9.25, -45.5, -20.5));
  EXPECT_EQ(tags.acquisition.height_datum, HeightDatum::kEllipsoid);
}

}  // namespace
}  // namespace relievo
