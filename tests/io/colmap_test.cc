#include "relievo/io/colmap.h"

#include "relievo/io/process.h"
#include "relievo/synth/random.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const Path kRigModelDirectory = RELIEVO_SOURCE "/tests/io/rig_model";  // Written by pycolmap 4.2.
const std::string kCamerasText = "1 PINHOLE 640 480 500 501 320 240\n";
const std::string kImagesText =
    "1 1 0 0 0 1 2 3 1 a b.jpg\n\n2 0 1 0 0 4 5 6 1 c.jpg\n1.5 2.5 -1\n";

// Returns the concatenated text files of `model`.
std::string SerializeModel(const SparseModel& model) {
  const TempDirectory directory;
  WriteColmapModel(directory.path(), model, ModelFormat::kText);
  std::string text;
  for (const char* name : {"cameras.txt", "images.txt", "points3D.txt", "rigs.txt", "frames.txt"}) {
    if (exists(directory / name)) text += ReadFile(directory / name);
  }
  return text;
}

SparseModel ParseModel(const std::string& cameras_text, const std::string& images_text) {
  const TempDirectory directory;
  WriteTextFile(directory / "cameras.txt", cameras_text);
  WriteTextFile(directory / "images.txt", images_text);
  return ReadColmapModel(directory.path());
}

TEST(Colmap, ReadsRigsAndFramesInBothFormats) {
  const SparseModel model = ReadColmapModel(kRigModelDirectory / "binary");
  EXPECT_EQ(model.rigs.at(1).sensors.size(), 2);
  EXPECT_EQ(model.frames.size(), 2);
  EXPECT_EQ(model.images.size(), 4);
  EXPECT_EQ(SerializeModel(model), SerializeModel(ReadColmapModel(kRigModelDirectory / "text")));
}

TEST(Colmap, WritesBinaryFilesIdenticalToPycolmap) {
  const TempDirectory directory;
  WriteColmapModel(directory.path(), ReadColmapModel(kRigModelDirectory / "text"));
  for (const char* name : {"cameras.bin", "points3D.bin", "rigs.bin", "frames.bin"}) {
    EXPECT_EQ(ReadFile(directory / name), ReadFile(kRigModelDirectory / "binary" / name)) << name;
  }
}

TEST(Colmap, OverridesImagePosesWithFramePoses) {
  const SparseModel model = ReadColmapModel(kRigModelDirectory / "binary");
  const TempDirectory directory;
  SparseModel stale_model = model;
  for (auto& [id, image] : stale_model.images) image.cam_from_world = {};
  WriteColmapModel(directory.path(), stale_model);
  EXPECT_EQ(SerializeModel(ReadColmapModel(directory.path())), SerializeModel(model));
}

TEST(Colmap, DerivesSameImagePosesFromFramesAsPycolmap) {
  const SparseModel model = ReadColmapModel(kRigModelDirectory / "binary");
  const TempDirectory directory;
  // Without rigs.bin and frames.bin, the reader returns the poses stored in images.bin.
  for (const char* name : {"cameras.bin", "images.bin"})
    copy_file(kRigModelDirectory / "binary" / name, directory / name);
  for (const auto& [id, image] : ReadColmapModel(directory.path()).images) {
    const Pose error = image.cam_from_world * model.images.at(id).cam_from_world.Inverse();
    EXPECT_LT(error.translation.norm() + error.rotation.vec().norm(), 1e-12);
  }
}

TEST(Colmap, RemovesStaleRigAndFrameFiles) {
  const TempDirectory directory;
  WriteColmapModel(directory.path(), ReadColmapModel(kRigModelDirectory / "binary"));
  WriteColmapModel(directory.path(), ParseModel(kCamerasText, kImagesText));
  EXPECT_EQ(SerializeModel(ReadColmapModel(directory.path())), kCamerasText + kImagesText);
}

TEST(Colmap, RoundTripsShutterMotionAndRemovesStaleFile) {
  for (const ModelFormat format : {ModelFormat::kBinary, ModelFormat::kText}) {
    const TempDirectory directory;
    SparseModel model = ParseModel(kCamerasText, kImagesText);
    model.images.at(1).shutter_motion = {0.1 / 3, {1e-7 / 3, -0.02, 0}, {0.3, 1.0 / 7, -2e-300}};
    WriteColmapModel(directory.path(), model, format);
    const SparseModel read_model = ReadColmapModel(directory.path());
    EXPECT_EQ(read_model.images.at(1).shutter_motion, model.images.at(1).shutter_motion);
    EXPECT_FALSE(read_model.images.at(2).shutter_motion);

    model.images.at(1).shutter_motion.reset();
    WriteColmapModel(directory.path(), model, format);
    EXPECT_FALSE(exists(directory / kRollingShutterFileName));
  }
}

TEST(Colmap, ValidatesRollingShutterFile) {
  const TempDirectory directory;
  WriteColmapModel(directory.path(), ParseModel(kCamerasText, kImagesText));
  const auto get_error = [&](const std::string& text) {
    WriteTextFile(directory / kRollingShutterFileName, text);
    return GetErrorMessage([&] { ReadColmapModel(directory.path()); });
  };
  EXPECT_EQ(get_error("0.03 0 0 0 1 0 0 deleted.jpg"), "no error");
  EXPECT_THAT(get_error("0.03 0 0 0 1 0 c.jpg"),
              AllOf(HasSubstr("rolling_shutter.txt, line 1"), HasSubstr("translation")));
  EXPECT_THAT(get_error("0.03 0 0 0 1 0 0 c.jpg\n0.03 0 0 0 1 0 0 c.jpg"),
              AllOf(HasSubstr("line 2"), HasSubstr("c.jpg is listed twice")));
}

TEST(Colmap, RoundTripsThroughColmapModelConverter) {
  const SparseModel model = ReadColmapModel(kRigModelDirectory / "binary");
  const TempDirectory directory;
  WriteColmapModel(directory / "binary", model);
  ASSERT_EQ(RunProgram({"colmap", "model_converter", "--input_path", directory / "binary",
                        "--output_path", directory.path(), "--output_type", "TXT"},
                       [](std::string_view) {}),
            0);
  const SparseModel converted_model = ReadColmapModel(directory.path());
  EXPECT_EQ(converted_model.cameras, model.cameras);
  for (const auto& [id, point] : model.points)
    EXPECT_EQ(converted_model.points.at(id).position, point.position);
  for (const auto& [id, image] : model.images) {
    EXPECT_LT(
        (converted_model.images.at(id).cam_from_world.Center() - image.cam_from_world.Center())
            .norm(),
        1e-12);
  }
}

TEST(Colmap, AcceptsTextFormattingVariants) {
  const std::vector<std::pair<std::string, std::string>> variants = {
      {"\xEF\xBB\xBF# title\r\n\r\n1\tpinhole\t640 480  5e2 +501 320.0 240\t\r\n",
       "1 1 0 0 0 1 2 3 1 a b.jpg \r\n\r\n\r\n2 0 1 0 0 4 5 6 1 c.jpg\r\n1.5 2.5 -1"},
      {kCamerasText, "1 2 0 0 0 1 2 3 1 a b.jpg\r2 0 1 0 0 4 5 6 1 c.jpg\r1.5 2.5 -1\r"}};
  for (const auto& [cameras_text, images_text] : variants)
    EXPECT_EQ(SerializeModel(ParseModel(cameras_text, images_text)), kCamerasText + kImagesText);
}

TEST(Colmap, ReportsLocationAndCauseOfInvalidText) {
  const auto get_error = [](const std::string& cameras_text, const std::string& images_text) {
    return GetErrorMessage([&] { ParseModel(cameras_text, images_text); });
  };
  EXPECT_THAT(get_error("\n1 PINHOLE 640 480 500,5 501 320 240", kImagesText),
              AllOf(HasSubstr("cameras.txt, line 2"), HasSubstr("'500,5'")));
  EXPECT_THAT(get_error("1 PINHOLE 640 480 500 320 240", kImagesText),
              HasSubstr("missing field: camera parameter"));
  EXPECT_THAT(get_error("1 PINHOLE 640 480 500 501 320 240 0.1", kImagesText),
              HasSubstr("too many fields"));
  EXPECT_THAT(get_error("1 PINHOLE 640 480 nan 501 320 240", kImagesText), HasSubstr("'nan'"));
  EXPECT_THAT(get_error(kCamerasText + kCamerasText, kImagesText), HasSubstr("duplicate id 1"));
  EXPECT_THAT(get_error(kCamerasText, "1 0 0 0 0 1 2 3 1 a.jpg"), HasSubstr("quaternion"));
  EXPECT_THAT(get_error(kCamerasText, "1 1 0 0 0 1 2 3 7 a.jpg"), HasSubstr("camera 7"));
}

TEST(Colmap, HandlesCorruptFilesWithoutCrashing) {
  SeededRandom random(1);
  int rejected_count = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const TempDirectory directory;
    for (const auto& file : std::filesystem::directory_iterator(kRigModelDirectory /
                                                                (trial % 2 ? "text" : "binary"))) {
      std::string bytes = ReadFile(file);
      if (random.SampleBernoulli(0.3))
        bytes[random.SampleUint32() % bytes.size()] = static_cast<char>(random.SampleUint32());
      if (random.SampleBernoulli(0.05)) bytes.resize(random.SampleUint32() % bytes.size());
      WriteTextFile(directory / file.path().filename(), bytes);
    }
    rejected_count +=
        GetErrorMessage([&] { ReadColmapModel(directory.path()); }) != "no error" ? 1 : 0;
  }
  EXPECT_GT(rejected_count, 100);
}

}  // namespace
}  // namespace relievo
