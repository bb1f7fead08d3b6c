#include <cmath>
#include <cstdlib>
#include <string>
#include <vector>

#include "pipeline/runtime/run_record.h"
#include "relievo/io/pfm.h"
#include "relievo/io/photo.h"
#include "relievo/pipeline/demo.h"
#include "tests/cli/subprocess.h"
#include "tests/support/files.h"
#include "tests/support/ply_file.h"

namespace relievo {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Cli : public testing::Test {
 protected:
  // Returns the exit status, and sets `output`.
  int RunRelievo(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), RELIEVO_PROGRAM);
    const SubprocessResult result = RunSubprocess(arguments);
    output = result.output;
    return result.exit_status;
  }

  TempDirectory directory;
  std::string output;
};

TEST_F(Cli, ExitsWithZeroForHelp) { EXPECT_EQ(RunRelievo({"--help"}), 0); }

TEST_F(Cli, ExitsWithTwoForUsageErrors) {
  for (const std::vector<std::string>& arguments : std::vector<std::vector<std::string>>{
           {},
           {"reconstruct", "a"},
           {"reconstruct", "a", "b", "--quality", "best"},
           {"reconstruct", "a", "b", "--threads", "0"},
           {"reconstruct", "a", "b", "--until", "sparse", "--export", "obj"},
           {"reconstruct", "a", "b", "--faces", "-5"},
           {"reconstruct", "a", "b", "--resolution", "nan"},
           {"reconstruct", "a", "b", "--memory", "8000"},
           {"reconstruct", "a", "b", "--memory", "-1"},
           {"reconstruct", "a", "b", "--memory", "1,5G"},
           {"reconstruct", "a", "b", "--memory", "9999999T"},
           {"export", "a", "--to", "doc", "-o", "b"}}) {
    EXPECT_EQ(RunRelievo(arguments), 2) << testing::PrintToString(arguments);
  }
}

TEST_F(Cli, ExitsWithOneForMissingExportSource) {
  EXPECT_EQ(RunRelievo({"export", directory.path(), "--to", "PCD", "-o", directory / "b"}), 1);
  EXPECT_THAT(output, HasSubstr("does not exist"));
}

TEST_F(Cli, ExitsWithOneForEmptyImageDirectory) {
  create_directory(directory / "images");
  EXPECT_EQ(RunRelievo({"reconstruct", directory / "images", directory / "out"}), 1);
  EXPECT_THAT(output, HasSubstr("contains no images"));
}

class ReconstructCli : public Cli {
 protected:
  ReconstructCli() {
    Progress silent_progress;
    WriteSyntheticDataset(directory / "scene", {}, {.image_count = 3, .width = 200, .height = 150},
                          silent_progress);
  }

  // `flags` precede the positional arguments.
  int RunReconstruct(std::vector<std::string> flags) {
    flags.insert(flags.begin(), "reconstruct");
    flags.insert(flags.end(), {directory / "scene/images", directory / "out", "--cameras",
                               directory / "scene/truth", "--threads", "1"});
    return RunRelievo(flags);
  }
};

TEST_F(ReconstructCli, ReadsOwnSectionOfConfigFile) {
  WriteTextFile(directory / "config.toml",
                "memory = \"1G\"\n[reconstruct]\nuntil = \"cloud\"\n[demo]\nuntil = \"sparse\"\n");
  ASSERT_EQ(RunReconstruct({"--config", directory / "config.toml"}), 0) << output;
  EXPECT_TRUE(exists(directory / "out/cloud.ply"));
  EXPECT_FALSE(exists(directory / "out/mesh.ply"));
}

class CheckCli : public ReconstructCli {
 protected:
  int RunCheckWithConfig(std::string_view text) {
    WriteTextFile(directory / "config.toml", text);
    return RunRelievo({"check", directory / "scene/images", "--config", directory / "config.toml"});
  }
};

TEST_F(CheckCli, AcceptsConfigFormattingVariants) {
  for (const char* text :
       {"\xEF\xBB\xBF[check]\r\njson = true\r\n", "[ check ] # comment\njson = true # comment",
        "memory = 1.5G\ncheck.json = true", "check = { json = true, panel = { red = 0.5 } }",
        "[check]\nexport = [\n  'pcd', # comment\n  'obj',\n]\njson = true"}) {
    EXPECT_EQ(RunCheckWithConfig(text), 0) << text << output;
    EXPECT_THAT(output, HasSubstr("schema_version")) << text;
  }
}

TEST_F(CheckCli, AppliesReconstructSectionAfterOwn) {
  const std::string section = "[reconstruct]\nshard = 'depth:1/2'\ngcp = \"a #1, b.txt\"\n";
  EXPECT_EQ(RunCheckWithConfig(section), 1);
  EXPECT_THAT(output, HasSubstr("a #1, b.txt"));
  EXPECT_EQ(RunCheckWithConfig(section + "[check]\ngcp = 'own.txt'"), 1);
  EXPECT_THAT(output, HasSubstr("own.txt"));
}

TEST_F(CheckCli, PreservesMultilineStringInConfig) {
  for (const std::string prefix : {"", "memory = 1.5G\n"}) {
    EXPECT_EQ(RunCheckWithConfig(prefix + "[check]\ngcp = \"\"\"\nsite=north\\\n  .txt\"\"\"\n"),
              1);
    EXPECT_THAT(output, HasSubstr("site=north.txt"));
  }
}

TEST_F(CheckCli, NamesLineOfConfigError) {
  EXPECT_EQ(RunCheckWithConfig("[reconstruct]\nqualty = 'draft'"), 2);
  EXPECT_THAT(output, HasSubstr("config.toml, line 2: 'qualty' is not an option of reconstruct"));
  EXPECT_EQ(RunCheckWithConfig("\n\nmemory = \"1G"), 2);
  EXPECT_THAT(output, HasSubstr("config.toml, line 3: "));
}

TEST_F(CheckCli, AcceptsFractionalMemorySize) {
  // 0.1 GiB is above the minimum of the option, but below the memory that a run needs.
  EXPECT_EQ(RunRelievo({"check", directory / "scene/images", "--memory", "0.1 GB"}), 1);
  EXPECT_THAT(output, HasSubstr("requires --memory"));
  EXPECT_EQ(RunRelievo({"check", directory / "scene/images", "--memory", "1.5G"}), 0);
  EXPECT_THAT(output, Not(HasSubstr("requires --memory")));
}

TEST_F(ReconstructCli, AcceptsRepeatedExportFlag) {
  ASSERT_EQ(RunReconstruct({"--until", "cloud", "--export", "pcd", "--export", "3dgs"}), 0)
      << output;
  EXPECT_TRUE(exists(directory / "out/export/cloud.pcd"));
  EXPECT_TRUE(exists(directory / "out/3dgs/images"));
}

TEST_F(ReconstructCli, UsesLastOfRepeatedBooleanFlags) {
  ASSERT_EQ(
      RunReconstruct({"--until", "sparse", "--no-forest", "--forest", "--prior", "--no-prior"}), 0)
      << output;
  const DepthStageOptions options = ReadRunRecord(directory / "out").value().depth_options;
  EXPECT_TRUE(options.use_forest);
  EXPECT_FALSE(options.use_slant_prior);
}

TEST_F(ReconstructCli, CleanAllEmptiesCache) {
  ASSERT_EQ(RunReconstruct({"--until", "depth"}), 0) << output;
  ASSERT_EQ(RunRelievo({"clean", directory / "out", "--all"}), 0) << output;
  EXPECT_THAT(output, HasSubstr("0 MB remain"));
}

TEST_F(ReconstructCli, LogsPlainLinesWithoutTerminal) {
  ASSERT_EQ(RunReconstruct({"--until", "cloud"}), 0) << output;
  EXPECT_THAT(output, AllOf(HasSubstr("depth     done in"), HasSubstr("registered 3 of 3 images"),
                            Not(HasSubstr("\r"))));
}

// A rectified pair with a constant disparity.
class StereoCli : public Cli {
 protected:
  static constexpr int kWidth = 120;
  static constexpr int kHeight = 60;
  static constexpr int kDisparityPx = 7;

  StereoCli() {
    const GrayImage texture = MakeRandomTexture(kWidth + kDisparityPx, kHeight, 1);
    for (const int offset_px : {0, kDisparityPx}) {
      ColorImage image(kWidth, kHeight);
      for (int i = 0; i < kWidth * kHeight; ++i) {
        const auto gray = static_cast<uint8_t>(texture(i % kWidth + offset_px, i / kWidth));
        image[i] = {gray, gray, gray};
      }
      WritePng(offset_px == 0 ? left_path : right_path, image);
    }
  }

  int RunStereo(const std::vector<std::string>& flags) {
    std::vector<std::string> arguments = {"stereo", left_path, right_path, "-o", disparity_path};
    arguments.append_range(flags);
    return RunRelievo(arguments);
  }

  Path left_path = directory / "left.png";
  Path right_path = directory / "right.png";
  Path disparity_path = directory / "disparity.pfm";
};

TEST_F(StereoCli, FallsBackToCpuWithoutGpu) {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  EXPECT_EQ(RunStereo({}), 0);
  EXPECT_THAT(output, HasSubstr("matching on the CPU"));
}

TEST_F(StereoCli, RejectsCudaWithoutGpu) {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  EXPECT_EQ(RunStereo({"--device", "cuda"}), 1);
  EXPECT_THAT(output, HasSubstr("cannot use CUDA"));
  EXPECT_FALSE(exists(disparity_path));
}

TEST_F(StereoCli, WritesDisparities) {
  ASSERT_EQ(RunStereo({"--max-disparity", "20"}), 0) << output;
  const Image<float> disparity = ReadPfm(disparity_path);
  const auto is_inlier = [&](int x, int y) {
    return std::abs(disparity(x, y) - kDisparityPx) < 0.5;
  };
  EXPECT_GT(ComputePixelFraction(kWidth, kHeight, 0, is_inlier), 0.98);
}

TEST_F(StereoCli, PrintsMatchingTimeAsJson) {
  ASSERT_EQ(RunStereo({"--max-disparity", "20", "--repeat", "2", "--json"}), 0) << output;
  EXPECT_THAT(output, testing::MatchesRegex(".* matching on .*\n\\{\"match_ms\": [0-9.]+\\}\n"));
}

TEST_F(StereoCli, WritesOptionalOutputs) {
  WriteTextFile(directory / "calib.txt",
                "cam0=[100 0 60; 0 100 30; 0 0 1]\ndoffs=3\nbaseline=2\nwidth=120\n");
  ASSERT_EQ(RunStereo({"--calib", directory / "calib.txt", "--ply", directory / "cloud.ply",
                       "--png", directory / "disparity.png", "--confidence",
                       directory / "confidence.pfm", "--cost", "learned"}),
            0)
      << output;
  EXPECT_GT(ReadPfm(directory / "confidence.pfm")(60, 30), 0.8);
  EXPECT_EQ(ReadImageSize(directory / "disparity.png"), (ImageSize{kWidth, kHeight}));
  const Eigen::Vector3d center_point = PlyFile(directory / "cloud.ply").GetVector(30 * kWidth + 60);
  EXPECT_LT((center_point - Eigen::Vector3d(0, 0, 20)).norm(), 0.4);
}

TEST_F(StereoCli, RequiresCalibrationForPly) {
  EXPECT_EQ(RunStereo({"--ply", directory / "cloud.ply"}), 2);
}

TEST_F(StereoCli, RefusesToOverwriteInput) {
  disparity_path = directory / "./left.png";
  EXPECT_EQ(RunStereo({}), 1);
  EXPECT_EQ(ReadImageSize(left_path).width, kWidth);
}

TEST_F(StereoCli, RejectsPairAboveMemoryLimit) {
  EXPECT_EQ(RunStereo({"--memory", "96M"}), 1);
  EXPECT_THAT(output, HasSubstr("requires --memory 121M"));
}

TEST_F(StereoCli, RejectsExcessiveDisparityRange) {
  left_path = right_path = directory / "wide.png";
  WritePng(left_path, ColorImage(40'000, 2, {}));
  EXPECT_EQ(RunStereo({"--max-disparity", "40000"}), 1);
  EXPECT_THAT(output, HasSubstr("narrower range"));
}

TEST_F(Cli, AlignRejectsPairAboveMemoryLimit) {
  for (const char* name : {"fixed.png", "moving.png"})
    WritePng(directory / name, ColorImage(120, 60, {}));
  EXPECT_EQ(RunRelievo({"align", directory / "fixed.png", directory / "moving.png", "-o",
                        directory / "out", "--memory", "96M"}),
            1);
  EXPECT_THAT(output, HasSubstr("requires --memory"));
}

}  // namespace
}  // namespace relievo
