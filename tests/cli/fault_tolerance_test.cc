#include <chrono>
#include <filesystem>
#include <format>
#include <future>
#include <map>
#include <string>
#include <vector>

#include "pipeline/runtime/cache_key.h"
#include "pipeline/runtime/output_directory.h"
#include "relievo/pipeline/demo.h"
#include "relievo/synth/random.h"
#include "tests/cli/subprocess.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// Runs the executable on a small aerial survey that exercises every stage, and compares the results
// with those of an uninterrupted reference run.
class FaultTolerance : public testing::Test {
 protected:
  using DigestMap = std::map<std::string, std::string>;

  FaultTolerance() {
    Progress silent_progress;
    WriteSyntheticSurvey(
        directory / "scene",
        {.strip_count = 2, .images_per_strip = 4, .width = 320, .gnss_stddev_m = 0.2},
        silent_progress);
  }

  // Reconstructs into `output_name`. `wrapper_command` is prepended to the command line.
  SubprocessResult RunReconstruct(const std::string& output_name,
                                  const std::vector<std::string>& flags = {},
                                  std::vector<std::string> wrapper_command = {}) const {
    std::vector<std::string> command = std::move(wrapper_command);
    command.insert(command.end(), {RELIEVO_PROGRAM, "reconstruct", directory / "scene/images",
                                   directory / output_name, "--threads", "1"});
    command.append_range(flags);
    return RunSubprocess(command);
  }

  // Reconstructs into "reference", sets `reference_digests`, and returns the duration in seconds.
  double RunReference() {
    const auto start_time = std::chrono::steady_clock::now();
    EXPECT_EQ(RunReconstruct("reference").exit_status, 0);
    const std::chrono::duration<double> duration = std::chrono::steady_clock::now() - start_time;
    reference_digests = HashResults("reference");
    EXPECT_TRUE(reference_digests.contains("dsm.tif"));
    EXPECT_TRUE(reference_digests.contains("model.glb"));
    return duration.count();
  }

  // Returns content digests by relative path. Excludes the cache, hidden files, and the reports,
  // which contain timings.
  DigestMap HashResults(const std::string& output_name) const {
    DigestMap digests;
    std::error_code not_found;
    for (const auto& entry : fs::recursive_directory_iterator(directory / output_name, not_found)) {
      const std::string path = entry.path().lexically_relative(directory / output_name).string();
      if (entry.is_regular_file() && !path.starts_with("cache") && !path.starts_with("report") &&
          !entry.path().filename().string().starts_with('.'))
        digests[path] = CacheKey().Add(ReadFile(entry)).digest();
    }
    return digests;
  }

  void ExpectNoPartialResults(const std::string& output_name) const {
    for (const auto& [path, digest] : HashResults(output_name))
      EXPECT_EQ(digest, reference_digests.at(path)) << path;
  }

  void ExpectCompleteResults(const std::string& output_name) const {
    EXPECT_EQ(HashResults(output_name), reference_digests);
    for (const auto& entry : fs::recursive_directory_iterator(directory / output_name))
      EXPECT_FALSE(entry.path().filename().string().starts_with(kTemporaryFilePrefix)) << entry;
  }

  TempDirectory directory;
  DigestMap reference_digests;
};

TEST_F(FaultTolerance, ResumesAfterFiftyInterruptions) {
  const double reference_duration_s = RunReference();
  SeededRandom random(1);
  for (int interruption_count = 0, trial = 0; interruption_count < 50; ++trial) {
    const std::string output_name = std::format("out{}", trial);
    // The maximum timeout grows, so that every trial terminates.
    for (double max_timeout_s = 0.25 * reference_duration_s;;
         max_timeout_s *= 1.1, ++interruption_count) {
      const double timeout_s = random.SampleUniform(0.1 * reference_duration_s, max_timeout_s);
      const char* signal_name = interruption_count % 5 == 0 ? "INT" : "KILL";
      const auto [exit_status, output] = RunReconstruct(
          output_name, {},
          {"timeout", "--foreground", "-s", signal_name, std::format("{:.3f}", timeout_s)});
      if (exit_status == 0) break;
      ASSERT_THAT(exit_status, testing::AnyOf(124, 137)) << output;
      ExpectNoPartialResults(output_name);
    }
    ExpectCompleteResults(output_name);
    fs::remove_all(directory / output_name);
  }
}

// A file size limit fails a write in the same way as a full disk.
TEST_F(FaultTolerance, ResumesAfterWriteFailures) {
  RunReference();
  int failure_count = 0;
  for (size_t limit_bytes = 100;; limit_bytes *= 2, ++failure_count) {
    const auto [exit_status, output] =
        RunReconstruct("out", {}, {"prlimit", std::format("--fsize={}", limit_bytes)});
    if (exit_status == 0) break;
    ASSERT_EQ(exit_status, 1) << output;
    EXPECT_THAT(output, HasSubstr("cannot write"));
    ExpectNoPartialResults("out");
  }
  EXPECT_GT(failure_count, 10);
  ExpectCompleteResults("out");
}

TEST_F(FaultTolerance, ConcurrentRunsDoNotCorruptResults) {
  RunReference();
  auto background_run = std::async(std::launch::async, [&] { return RunReconstruct("out"); });
  for (const auto& [exit_status, output] : {RunReconstruct("out"), background_run.get()}) {
    if (exit_status != 0) {
      EXPECT_THAT(output, HasSubstr("another run is using"));
    }
  }
  ExpectCompleteResults("out");
}

TEST_F(FaultTolerance, RejectsShardWhileOutputIsLocked) {
  const OutputDirectory lock(directory / "out");
  EXPECT_THAT(RunReconstruct("out", {"--shard", "depth:1/2"}).output,
              HasSubstr("another run is using"));
}

TEST_F(FaultTolerance, RewritesOnlyContoursAfterIntervalChange) {
  RunReference();
  const auto dsm_write_time = fs::last_write_time(directory / "reference/dsm.tif");
  EXPECT_EQ(RunReconstruct("reference", {"--contours", "0.1"}).exit_status, 0);
  EXPECT_TRUE(fs::last_write_time(directory / "reference/dsm.tif") == dsm_write_time);
  EXPECT_NE(HashResults("reference")["contours.gpkg"], reference_digests["contours.gpkg"]);
}

TEST_F(FaultTolerance, SnakemakeMatchesSingleProcessAfterShardRetry) {
  if (!IsProgramInstalled("snakemake")) GTEST_SKIP() << "snakemake is not installed";
  RunReference();
  // The wrapper kills itself on the first attempt at the second depth shard.
  const Path wrapper_path = directory / "flaky relievo";
  WriteTextFile(wrapper_path,
                std::format("#!/bin/sh\ncase \"$*\" in *depth:2/2) mkdir '{0}' && kill -9 "
                            "$$;; esac\nexec '{1}' \"$@\"\n",
                            (directory / "killed").string(), RELIEVO_PROGRAM));
  permissions(wrapper_path, fs::perms::owner_all);
  const std::string output_name = "o {u}t $(x)";  // Tests the quoting of special characters.
  const auto [exit_status, output] =
      RunSubprocess({"snakemake", "-s", Path(RELIEVO_SOURCE) / "tools/workflow/Snakefile", "-d",
                     directory / "work", "--cores", "2", "--config",
                     "photos=" + (directory / "scene/images").string(),
                     "out=" + (directory / output_name).string(), "shards=2", "threads=1",
                     "relievo=" + wrapper_path.string()});
  ASSERT_EQ(exit_status, 0) << output;
  EXPECT_TRUE(exists(directory / "killed"));
  ExpectCompleteResults(output_name);

  // The final, unsharded run finds the results of the shards in the cache.
  const std::string final_run_log = output.substr(output.rfind("read      done"));
  EXPECT_THAT(final_run_log, testing::Not(HasSubstr("matching  done")));
  for (const char* label : {"features", "depth", "ortho"}) {
    EXPECT_THAT(final_run_log,
                testing::ContainsRegex(std::format(
                    "{:<9} done in [0-9.]+ s, [0-9]+ of [0-9]+ from the cache", label)));
  }
}

}  // namespace
}  // namespace relievo
