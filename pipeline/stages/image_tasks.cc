#include "pipeline/stages/image_tasks.h"

#include "relievo/core/error.h"

namespace relievo {
namespace {

Path GetDecodedImageDirectory(const Cache& cache) {
  return cache.GetScratchDirectory() / "decoded";
}

Path GetDecodedImagePath(const Cache& cache, const InputImage& image, ImageSize size) {
  CacheKey key = image.content_key;
  key.Add(size.width).Add(size.height).Add(image.is_mirrored ? 1 : 0);
  return GetDecodedImageDirectory(cache) / key.digest();
}

ColorImage LoadOrDecodeImage(const Cache& cache, const InputImage& image, ImageSize size) {
  const Path path = GetDecodedImagePath(cache, image, size);
  if (cache.is_shared() || !exists(path)) return DecodeImage(image, size);
  ColorImage pixels = BinaryReader(path).ReadImage<Color>();
  remove(path);
  return pixels;
}

}  // namespace

TaskBatch MakeImageTasks(const ImageTaskBatch& batch, const TaskRunner& runner) {
  size_t bytes_per_task = 0;
  for (size_t i = 0; i < batch.images.size(); ++i) {
    bytes_per_task =
        std::max(bytes_per_task, EstimateDecodingBytes(batch.images[i], batch.decoded_sizes[i],
                                                       batch.processing_bytes_per_pixel));
  }
  const auto run = [&batch, &runner](int index, const Path& path) {
    ColorImage pixels;
    try {
      pixels = LoadOrDecodeImage(runner.cache(), batch.images[index], batch.decoded_sizes[index]);
    } catch (const Error& error) {
      return ReportUnreadableImage(batch.images[index].name, error, runner.progress());
    }
    batch.process(index, std::move(pixels), path);
  };
  return {batch.label, batch.keys, bytes_per_task, run};
}

std::vector<int> FindDecodedImages(const ImageTaskBatch& batch, const Cache& cache) {
  std::vector<int> indices;
  for (int index = 0; index < std::ssize(batch.keys); ++index) {
    if (cache.Contains(batch.keys[index])) indices.push_back(index);
  }
  CheckReadableImageCount(indices.size(), batch.images.size());
  return indices;
}

void StoreDecodedImage(const Cache& cache, const InputImage& image, const ColorImage& pixels) {
  if (cache.is_shared()) return;
  create_directories(GetDecodedImageDirectory(cache));
  WriteFile(GetDecodedImagePath(cache, image, {pixels.width(), pixels.height()}),
            [&](std::ostream& stream) { WriteImage(stream, pixels); });
}

void RemoveDecodedImages(const Cache& cache) {
  if (!cache.is_shared()) remove_all(GetDecodedImageDirectory(cache));
}

}  // namespace relievo
