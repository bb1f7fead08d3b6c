#pragma once

#include <cstdint>
#include <span>

namespace relievo {

// Converts interleaved `samples` of 1 or 3 channels, multiplied by `scale`, to `luma`. The result
// is the same on every processor, and for gray samples equals that of three equal channels.
void ConvertToLuma(const uint8_t* samples, int channel_count, float scale, std::span<float> luma);
void ConvertToLuma(const uint16_t* samples, int channel_count, float scale, std::span<float> luma);
void ConvertToLuma(const float* samples, int channel_count, float scale, std::span<float> luma);

}  // namespace relievo
