#pragma once

#include "pipeline/input/input_image.h"
#include "pipeline/runtime/task_runner.h"

namespace relievo {

// One task per image, which decodes it and writes a cache entry.
struct ImageTaskBatch {
  std::string_view label;
  std::span<const InputImage> images;
  std::span<const CacheKey> keys;
  std::span<const ImageSize> decoded_sizes;
  std::function<void(int index, ColorImage pixels, const Path& path)> process;
  size_t processing_bytes_per_pixel = 0;
};

// Returns tasks that refer to `batch`. An image that cannot be decoded is reported, and gets no
// entry.
TaskBatch MakeImageTasks(const ImageTaskBatch& batch, const TaskRunner& runner);

// After the tasks have run, returns the indices of the images that were decoded. Throws if there
// are fewer than 2.
std::vector<int> FindDecodedImages(const ImageTaskBatch& batch, const Cache& cache);

// Stores decoded pixels in the scratch directory, so that the next task on `image` at that size
// need not decode it.
void StoreDecodedImage(const Cache& cache, const InputImage& image, const ColorImage& pixels);
void RemoveDecodedImages(const Cache& cache);

}  // namespace relievo
