#include "io/system/number_format.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <limits>

namespace relievo {
namespace {

TEST(FormatDecimal, UsesFixedNotationForModerateExponents) {
  EXPECT_EQ(FormatDecimal(0.0), "0");
  EXPECT_EQ(FormatDecimal(-0.0), "-0");
  EXPECT_EQ(FormatDecimal(0.0001), "0.0001");
  EXPECT_EQ(FormatDecimal(-0.0125), "-0.0125");
  EXPECT_EQ(FormatDecimal(0.1F), "0.1");
  EXPECT_EQ(FormatDecimal(1.5), "1.5");
  EXPECT_EQ(FormatDecimal(125.0), "125");
  EXPECT_EQ(FormatDecimal(500000.0), "500000");
  EXPECT_EQ(FormatDecimal(5000120.77), "5000120.77");
  EXPECT_EQ(FormatDecimal(1.2e15F), "1200000000000000");
}

TEST(FormatDecimal, UsesScientificNotationForExtremeExponents) {
  EXPECT_EQ(FormatDecimal(-1.25e-5), "-1.25e-05");
  EXPECT_EQ(FormatDecimal(1e16), "1e+16");
  EXPECT_EQ(FormatDecimal(std::numeric_limits<double>::lowest()), "-1.7976931348623157e+308");
}

TEST(FormatDecimal, FormatsNonFiniteValues) {
  EXPECT_EQ(FormatDecimal(std::numeric_limits<float>::quiet_NaN()), "nan");
  EXPECT_EQ(FormatDecimal(-std::numeric_limits<double>::infinity()), "-inf");
}

TEST(FormatDecimal, FormatsBytesAsIntegers) { EXPECT_EQ(FormatDecimal(uint8_t{65}), "65"); }

}  // namespace
}  // namespace relievo
