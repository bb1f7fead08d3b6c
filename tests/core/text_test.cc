#include "relievo/core/text.h"

#include <gmock/gmock.h>

#include <array>
#include <cstdint>

namespace relievo {
namespace {

TEST(Text, JoinValuesFormatsBytesAsIntegers) {
  EXPECT_EQ(JoinValues(std::array<uint8_t, 3>{0, 65, 255}, ","), "0,65,255");
}

TEST(Text, JoinValuesKeepsSeparatorAfterEmptyElement) {
  EXPECT_EQ(JoinValues(std::vector<std::string>{"", "b"}, ", "), ", b");
}

TEST(Text, SummarizeNamesTruncatesAfterEightNames) {
  EXPECT_EQ(SummarizeNames(std::vector<std::string>(8, "a")), "a, a, a, a, a, a, a, a");
  EXPECT_EQ(SummarizeNames(std::vector<std::string>(10, "a")), "a, a, a, a, a, a, a, a and 2 more");
}

TEST(Text, SplitFieldsOmitsEmptyFields) {
  EXPECT_THAT(SplitFields(" a,, b ", " ,"), testing::ElementsAre("a", "b"));
}

}  // namespace
}  // namespace relievo
