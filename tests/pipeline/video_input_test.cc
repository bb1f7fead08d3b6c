#include <format>
#include <fstream>
#include <string>
#include <vector>

#include "pipeline/input/keyframes.h"
#include "pipeline/runtime/output_directory.h"
#include "pipeline/runtime/run_record.h"
#include "relievo/io/colmap.h"
#include "relievo/io/exif.h"
#include "relievo/io/video.h"
#include "relievo/pipeline/check.h"
#include "tests/pipeline/directory_snapshot.h"
#include "tests/pipeline/synthetic_run.h"
#include "tests/support/input_cache.h"

namespace relievo {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

class VideoInput : public SyntheticRun {
 protected:
  VideoInput() { options = {.until = Phase::kSparse}; }

  // Writes 0.jpg, 1.jpg, ... of a laterally translating camera.
  static void RenderFrames(const Path& frame_directory, int frame_count) {
    const SyntheticScene scene(kSceneOptions);
    const Camera camera{CameraModel::kPinhole, 320, 240, {300, 300, 160, 120}};
    for (int index = 0; index < frame_count; ++index) {
      const double x = 0.07 * index - 1;
      WriteJpeg(frame_directory / std::format("{}.jpg", index),
                scene.Render(camera, LookAt({x, -6, 3}, {x, 0, 0.5})).color_image, 97);
    }
  }

  // Encodes 30 frames into `video_path`.
  void EncodeVideo(const std::vector<std::string>& codec_arguments = {"-c:v", "mpeg4"}) const {
    CopyGeneratedInput("video-frames", directory.path(),
                       [](const Path& frame_directory) { RenderFrames(frame_directory, 30); });
    std::vector<std::string> command = {"ffmpeg", "-v", "error", "-i", directory / "%d.jpg"};
    command.append_range(codec_arguments);
    command.insert(command.end(), {"-q:v", "1", "file:" + video_path.string()});
    GetCommandOutput(command);
  }

  Summary ReconstructVideo() {
    progress.computed_task_counts.clear();
    return Reconstruct(video_path, output_directory, options, progress);
  }

  // FFmpeg could parse this name as an option or a protocol.
  Path video_path = directory / "-my clip: é.MP4";
};

TEST_F(VideoInput, PreflightCheckReportsSizeAndDuration) {
  EncodeVideo();
  EXPECT_THAT(FormatPreflightLines(RunPreflightCheck(video_path, {})),
              Contains(HasSubstr("320x240, 1.2 s")));
}

TEST_F(VideoInput, ChangedVideoKeepsEarlierResultsWithTheirKeyframes) {
  EncodeVideo();
  ReconstructVideo();
  const FileDigests keyframes = HashResultFiles(output_directory / "frames");
  remove(video_path);
  EncodeVideo({"-c:v", "mpeg4", "-vf", "reverse"});
  ReconstructVideo();
  const Path previous_directory = output_directory / "previous/1";
  EXPECT_EQ(HashResultFiles(ReadRunRecord(previous_directory).value().image_directory), keyframes);
  EXPECT_TRUE(exists(previous_directory / "sparse/0/images.bin"));
}

TEST_F(VideoInput, ChangedKeyframeCountKeepsEarlierResultsAndUsesNoStaleFrame) {
  EncodeVideo();
  options.video.keyframe_count = 12;
  EXPECT_EQ(RunPreflightCheck(video_path, options).image_count, 12);
  EXPECT_EQ(ReconstructVideo().registered_image_count, 12);
  const FileDigests keyframes = HashResultFiles(output_directory / "frames");
  options.video.keyframe_count = 7;
  EXPECT_EQ(ReconstructVideo().image_count, 7);
  const Path previous_directory = output_directory / "previous/1";
  EXPECT_EQ(ReadColmapModel(previous_directory).images.size(), 12);
  EXPECT_EQ(HashResultFiles(previous_directory / "frames"), keyframes);
}

TEST_F(VideoInput, RejectsKeyframeCountForImages) {
  RenderImages(2, 64);
  options.video.keyframe_count = 2;
  EXPECT_THAT(GetRunError(), HasSubstr("--keyframes needs a video"));
}

TEST_F(VideoInput, TimestampsOfChaptersFollowPresentationTimesWithoutInterleaving) {
  create_directory(directory / "videos");
  video_path = directory / "videos/a.mp4";
  EncodeVideo({"-c:v", "mpeg4", "-metadata", "creation_time=2024-05-01T10:00:00Z"});
  copy_file(video_path, directory / "videos/b.mp4");
  options.video.keyframe_count = 9;
  const Path frame_directory =
      ExtractKeyframesIfVideo(directory / "videos", output_directory, options, progress);
  const std::vector<std::string> names =
      ListPhotos(frame_directory, [](const Path&) { return false; }).photos;
  ASSERT_EQ(names.size(), 9);
  for (const std::string& name : names) {
    const AcquisitionTags tags = ReadTags(frame_directory / name, {320, 240}).acquisition;
    // The second video starts 60 s after the last frame of the first.
    const double start_s = 1'714'557'600 + (name.starts_with("01") ? 0 : 29 / 25.0 + 60);
    EXPECT_NEAR(tags.timestamp_s.value(), start_s + std::stoi(name.substr(3)) / 25.0, 1e-5) << name;
    EXPECT_TRUE(tags.is_video_frame);
  }
}

TEST_F(VideoInput, FailedExtractionKeepsEarlierResults) {
  EncodeVideo();
  ReconstructVideo();
  const FileDigests keyframes = HashResultFiles(output_directory / "frames");
  remove(video_path);
  EncodeVideo({"-c:v", "mpeg4", "-frames:v", "2"});
  EXPECT_THAT(GetErrorMessage([&] { ReconstructVideo(); }), HasSubstr("too little camera motion"));
  EXPECT_EQ(HashResultFiles(output_directory / "frames"), keyframes);
}

TEST_F(VideoInput, RegistersAllKeyframes) {
  EncodeVideo();
  const Summary summary = ReconstructVideo();
  EXPECT_THAT(summary.image_count, AllOf(testing::Ge(10), testing::Le(20)));
  EXPECT_EQ(summary.registered_image_count, summary.image_count);
}

TEST_F(VideoInput, ReusesKeyframesOfUnchangedVideo) {
  EncodeVideo();
  ReconstructVideo();
  ReconstructVideo();
  EXPECT_EQ(progress.computed_task_counts["frames"], 0);
  EXPECT_EQ(progress.computed_task_counts["features"], 0);
}

TEST_F(VideoInput, ExtractsNoKeyframesWhileOutputIsLocked) {
  EncodeVideo();
  ReconstructVideo();
  const OutputDirectory lock(output_directory);
  std::ofstream(video_path, std::ios::app) << "modified";
  EXPECT_THAT(GetErrorMessage([&] { ReconstructVideo(); }), HasSubstr("another run"));
  EXPECT_EQ(progress.computed_task_counts["frames"], 0);
}

TEST_F(VideoInput, ReportsTruncationWithCachedKeyframes) {
  video_path = directory / "truncated.mkv";
  EncodeVideo({"-vf", "scale=240:240", "-c:v", "mjpeg"});
  resize_file(video_path, file_size(video_path) * 2 / 3);
  ReconstructVideo();
  ReconstructVideo();
  EXPECT_THAT(ReadFile(output_directory / "report.json"), HasSubstr("truncated.mkv is truncated"));
}

TEST_F(VideoInput, DoesNotReportVariableFrameRateAsTruncation) {
  video_path = directory / "variable.mkv";
  EncodeVideo({"-vf", "setpts=2*PTS", "-c:v", "mjpeg"});
  ReconstructVideo();
  EXPECT_THAT(progress.warnings, testing::Not(Contains(HasSubstr("truncated"))));
}

TEST_F(VideoInput, DoesNotReportLongAudioAsTruncation) {
  EncodeVideo({"-f", "lavfi", "-i", "sine=duration=5", "-c:v", "mpeg4"});
  ReconstructVideo();
  EXPECT_THAT(progress.warnings, testing::Not(Contains(HasSubstr("truncated"))));
}

TEST_F(VideoInput, ConvertsHlgAndPqToSrgb) {
  for (const char* transfer : {"arib-std-b67", "smpte2084"}) {
    video_path = directory / std::format("{}.mkv", transfer);
    EncodeVideo({"-vf",
                 std::format("format=gbrp,zscale=tin=iec61966-2-1:pin=bt709:t={}:p=bt2020:m="
                             "bt2020nc:r=tv:npl=203,format=yuv444p10le",
                             transfer),
                 "-frames:v", "1", "-c:v", "ffv1", "-color_primaries", "bt2020", "-color_trc",
                 transfer, "-colorspace", "bt2020nc"});
    const ColorImage expected = ReadColorImage(directory / "0.jpg");
    double accurate_fraction = 0;
    ReadVideoFrames(video_path, ReadVideoHeader(video_path), [&](const ColorImage& frame) {
      // Tone mapping leaves all but the highlights unchanged.
      accurate_fraction = ComputePixelFraction(320, 240, 0, [&](int x, int y) {
        const Color color = expected(x, y);
        return std::max({color.r, color.g, color.b}) > 150 ||
               ComputeColorDistance(frame(x, y), color) <= 6;
      });
    });
    EXPECT_GT(accurate_fraction, 0.99) << transfer;
  }
}

TEST_F(VideoInput, ScalesModelBySrtPositions) {
  EncodeVideo();
  // The camera moves east by 2 m per frame, at 25 frames per second, on the equator.
  std::string subtitles;
  for (int index = 0; index < 30; ++index) {
    subtitles += std::format(
        "{}\n00:00:{:06.3f} --> 00:00:{:06.3f}\n[latitude: 0.001] [longitude: {:.8f}] [abs_alt: "
        "90]\n\n",
        index + 1, index / 25.0, (index + 1) / 25.0, 9 + 2 * index / 111'319.5);
  }
  WriteTextFile(Path(video_path).replace_extension(".SRT"), subtitles);
  ReconstructVideo();
  const SparseModel model = ReadColmapModel(output_directory);
  const RegisteredImage& first = model.images.begin()->second;
  const RegisteredImage& last = model.images.rbegin()->second;
  const double expected_m = 2 * (std::stoi(last.name.substr(3)) - std::stoi(first.name.substr(3)));
  EXPECT_NEAR((last.cam_from_world.Center() - first.cam_from_world.Center()).norm(), expected_m,
              0.02 * expected_m);
}

TEST_F(VideoInput, IncludesFfmpegMessageInError) {
  WriteTextFile(video_path, "not a video");
  EXPECT_THAT(GetErrorMessage([&] { ReconstructVideo(); }), HasSubstr("(FFmpeg: Invalid data"));
}

TEST_F(VideoInput, ResamplesAnamorphicVideoToSquarePixels) {
  video_path = directory / "anamorphic.mkv";
  EncodeVideo({"-vf", "scale=240:240", "-c:v", "mjpeg"});
  ReconstructVideo();
  EXPECT_EQ(ReadColmapModel(output_directory).cameras.at(1).width, 320);
}

TEST_F(VideoInput, RejectsPlaylistWithVideoExtension) {
  RenderFrames(directory.path(), 1);
  WriteTextFile(video_path = directory / "playlist.mp4", "ffconcat version 1.0\nfile 0.jpg\n");
  EXPECT_THAT(GetErrorMessage([&] { ReconstructVideo(); }), HasSubstr("not a valid video"));
}

}  // namespace
}  // namespace relievo
