#include "relievo/core/resample.h"

#include "relievo/core/luma.h"
#include "relievo/synth/random.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

ColorImage MakeColorNoiseImage(int width, int height) {
  SeededRandom random(width);
  const auto sample_byte = [&] { return static_cast<uint8_t>(random.SampleUint32()); };
  ColorImage image(width, height);
  for (Color& color : image) color = {sample_byte(), sample_byte(), sample_byte()};
  return image;
}

TEST(Resample, ToGrayAppliesRec601Weights) {
  const ColorImage image = MakeColorNoiseImage(37, 5);
  ForEachSimdTarget([&] {
    const GrayImage gray = ToGray(image);
    for (size_t i = 0; i < gray.size(); ++i)
      ASSERT_NEAR(gray[i], 0.299 * image[i].r + 0.587 * image[i].g + 0.114 * image[i].b, 1e-3);
  });
}

TEST(Resample, ConvertToLumaIsIdenticalOnAllTargets) {
  constexpr int kPixelCount = 165;
  SeededRandom random(1);
  std::vector<uint16_t> samples(3 * kPixelCount);
  for (uint16_t& sample : samples) sample = static_cast<uint16_t>(random.SampleUint32());
  for (const int channel_count : {1, 3}) {
    std::vector<float> luma(kPixelCount), first_luma;
    ForEachSimdTarget([&] {
      ConvertToLuma(samples.data(), channel_count, 0.003F, luma);
      if (first_luma.empty()) first_luma = luma;
      EXPECT_EQ(luma, first_luma);
    });
    for (int i = 0; i < kPixelCount; ++i) {
      const uint16_t* rgb = &samples[channel_count * i];
      const double expected =
          channel_count == 1 ? rgb[0] : 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2];
      EXPECT_NEAR(luma[i], 0.003 * expected, 1e-3);
    }
  }
}

TEST(Resample, ToBytesRoundsAndClamps) {
  const GrayImage image = TransformImage(ToGray(MakeColorNoiseImage(37, 5)),
                                         [](float value) { return 2 * value - 100; });
  ForEachSimdTarget([&] {
    const Image<uint8_t> bytes = ToBytes(image);
    for (size_t i = 0; i < image.size(); ++i)
      ASSERT_NEAR(bytes[i], std::clamp(image[i], 0.0F, 255.0F), 0.501);
  });
}

TEST(Resample, Downsample2xMatchesScalarBinomialFilter) {
  constexpr std::array kTaps = {1, 3, 3, 1};
  for (const auto& [width, height] : {std::pair(1, 1), {2, 3}, {37, 9}, {64, 4}}) {
    const GrayImage image = MakeRandomTexture(width, height, 1);
    GrayImage expected((width + 1) / 2, (height + 1) / 2, 0);
    for (int y = 0; y < expected.height(); ++y) {
      for (int x = 0; x < expected.width(); ++x) {
        for (int i = 0; i < 16; ++i) {
          expected(x, y) += kTaps[i % 4] * kTaps[i / 4] *
                            image.AtClamped(2 * x - 1 + i % 4, 2 * y - 1 + i / 4) / 64;
        }
      }
    }
    ForEachSimdTarget([&] { EXPECT_TRUE(Downsample2x(image) == expected); });
  }
}

TEST(Resample, ResizeByAreaAveragesOverlappedPixels) {
  const ColorImage image = MakeColorNoiseImage(35, 10);
  ForEachSimdTarget([&] {
    const ColorImage actual = ResizeByArea(image, 14, 4);  // An output pixel spans 5x5 half pixels.
    for (int y = 0; y < 4; ++y) {
      for (int x = 0; x < 14; ++x) {
        double expected_green = 0;
        for (int i = 0; i < 25; ++i) {
          const Color color = image((5 * x + i % 5) / 2, (5 * y + i / 5) / 2);
          expected_green += color.g / 25.0;
        }
        ASSERT_NEAR(actual(x, y).g, expected_green, 0.501);
      }
    }
  });
}

double ComputeCatmullRomWeight(double offset_px) {
  const double t = std::abs(offset_px);
  if (t < 1) return 1.5 * t * t * t - 2.5 * t * t + 1;
  return t < 2 ? -0.5 * t * t * t + 2.5 * t * t - 4 * t + 2 : 0;
}

TEST(Resample, RemapImageMatchesScalarCatmullRom) {
  const ColorImage image = MakeColorNoiseImage(20, 15);
  const auto get_source_position = [](int x, int y) {
    return std::pair(0.73F * x + 0.1F * y - 2, 1.31F * y - 0.07F * x);
  };
  const auto map_row = [&](int y, std::span<float> source_x, std::span<float> source_y) {
    for (int x = 0; x < 33; ++x) std::tie(source_x[x], source_y[x]) = get_source_position(x, y);
  };
  ForEachSimdTarget([&] {
    const ColorImage actual = RemapImage(image, 33, 14, map_row);
    for (int y = 0; y < 14; ++y) {
      for (int x = 0; x < 33; ++x) {
        const double u = std::clamp(get_source_position(x, y).first, 0.0F, 19.0F);
        const double v = std::clamp(get_source_position(x, y).second, 0.0F, 14.0F);
        double expected_blue = 0;
        for (int j = -2; j < 18; ++j) {
          for (int i = -2; i < 23; ++i) {
            expected_blue += ComputeCatmullRomWeight(u - i) * ComputeCatmullRomWeight(v - j) *
                             image.AtClamped(i, j).b;
          }
        }
        ASSERT_NEAR(actual(x, y).b, std::clamp(expected_blue, 0.0, 255.0), 0.51);
      }
    }
  });
}

}  // namespace
}  // namespace relievo
