#include "device/cuda/image_cache.h"

#include <algorithm>

#include "device/cuda/cuda_check.h"

namespace relievo {

ImageCache::Entry::~Entry() {
  static_cast<void>(cudaFree(device_address_));  // Fails only after a sticky device error.
}

void ImageCache::Entry::LoadImage(const LazyGrayView& view) {
  const std::scoped_lock lock(mutex_);
  if (width_ > 0) return;
  host_image_ = view.load_image();
  width_ = host_image_.width();
  height_ = host_image_.height();
}

Image<float, Gpu> ImageCache::Entry::GetDeviceImage() {
  const std::scoped_lock lock(mutex_);
  if (!host_image_.empty()) {
    const size_t size_bytes = host_image_.size() * sizeof(float);
    if (device_address_ == nullptr) CheckCuda(cudaMalloc(&device_address_, size_bytes));
    Stream::GetCurrent().Upload(device_address_, host_image_.begin(), size_bytes);
    Stream::GetCurrent().Synchronize();  // Other streams may read the image after this call.
    host_image_ = {};
  }
  return Image<float, Gpu>::WrapDeviceMemory(device_address_, width_, height_);
}

std::shared_ptr<ImageCache::Entry> ImageCache::GetOrCreateEntry(const LazyGrayView& view) {
  const std::scoped_lock lock(mutex_);
  const auto node = std::ranges::find(lru_list_, view.content_key, &LruNode::content_key);
  if (node != lru_list_.end()) {
    lru_list_.splice(lru_list_.begin(), lru_list_, node);
  } else {
    const size_t size_bytes = sizeof(float) * view.view.camera.width * view.view.camera.height;
    lru_list_.push_front({view.content_key, size_bytes, std::make_shared<Entry>()});
    total_bytes_ += size_bytes;
  }
  for (; total_bytes_ > budget_bytes_ && lru_list_.size() > 1; lru_list_.pop_back()) {
    total_bytes_ -= lru_list_.back().size_bytes;
  }
  return lru_list_.front().entry;
}

}  // namespace relievo
