#include "relievo/io/file.h"

#include <iterator>

#include "tests/support/files.h"

namespace relievo {
namespace {

TEST(WriteFile, LeavesDirectoryUnchangedOnFailure) {
  const TempDirectory directory;
  WriteTextFile(directory / "a", "old");
  const auto fail_write = [](std::ostream& stream) { stream.setstate(std::ios::badbit); };
  EXPECT_THAT(GetErrorMessage([&] { WriteFile(directory / "a", fail_write); }),
              testing::HasSubstr("cannot write"));
  EXPECT_EQ(ReadFile(directory / "a"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(directory.path()), {}), 1);
}

}  // namespace
}  // namespace relievo
