#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "device/cuda/gpu.h"
#include "relievo/mvs/lazy_view.h"

namespace relievo {

// A thread-safe LRU cache of the images on one GPU, shared by all of its streams.
class ImageCache {
 public:
  class Entry {
   public:
    ~Entry();

    // Loads the image into host memory on the first call. It needs no stream, so that no stream is
    // idle during disk I/O.
    void LoadImage(const LazyGrayView& view);
    // Uploads the image on the current stream on the first call. The result does not own its memory
    // and is valid for the lifetime of this entry.
    Image<float, Gpu> GetDeviceImage();

   private:
    std::mutex mutex_;
    GrayImage host_image_;  // Empty after the upload.
    int width_ = 0;
    int height_ = 0;
    void* device_address_ = nullptr;
  };

  explicit ImageCache(size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  // Returns the entry for `view.content_key`, and evicts other entries to meet the budget.
  std::shared_ptr<Entry> GetOrCreateEntry(const LazyGrayView& view);

 private:
  struct LruNode {
    std::string content_key;
    size_t size_bytes;
    std::shared_ptr<Entry> entry;
  };

  std::mutex mutex_;
  size_t budget_bytes_;
  size_t total_bytes_ = 0;
  std::list<LruNode> lru_list_;  // Most recently used first.
};

}  // namespace relievo
