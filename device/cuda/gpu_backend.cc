#include "device/src/gpu_backend.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "device/cuda/cuda_check.h"
#include "device/cuda/depth.h"
#include "device/cuda/image_cache.h"
#include "device/cuda/pair.h"
#include "device/src/gpu_error.h"
#include "stereo/internal/pair_matcher.h"

namespace relievo {
namespace {

constexpr size_t kBytesPerGibibyte = size_t{1} << 30;

DepthMap DownloadDepthMap(const BasicDepthMap<Gpu>& depth_map) {
  const auto download_level = [](const BasicDepthMap<Gpu>& level) {
    return DepthMap{Gpu::ToHost(level.depth), Gpu::ToHost(level.confidence),
                    Gpu::ToHost(level.normals)};
  };
  DepthMap copy = download_level(depth_map);
  for (const BasicDepthMap<Gpu>& level : depth_map.coarser_levels)
    copy.coarser_levels.push_back(download_level(level));
  return copy;
}

// The backend for one GPU. Each task has exclusive use of a stream, so that its memory transfers
// overlap the kernels of other tasks.
class GpuBackend final : public StereoBackend {
 public:
  GpuBackend(int device_index, std::string name, size_t free_bytes)
      : name_(std::move(name)), image_cache_(free_bytes / 8) {
    const size_t stream_count =
        std::clamp<size_t>(free_bytes / (6 * kBytesPerGibibyte), 1, kMaxStreamCount);
    for (size_t i = 0; i < stream_count; ++i) {
      idle_streams_.push_back(
          std::make_unique<Stream>(device_index, free_bytes / 4 * 3 / stream_count));
    }
  }

  std::string GetName() const override { return name_; }

  Disparities MatchPair(const GrayImage& left, const GrayImage& right,
                        const PairOptions& options) override {
    if (!IsSupportedOnGpu(options)) {
      throw GpuError(
          "the methods graph-cut, svm and mlp and the cost learned-accurate have no CUDA "
          "implementation; use --device auto or cpu");
    }
    return PreprocessAndMatchPair(
        left, right, options,
        [&](const GrayImage& preprocessed_left, const GrayImage& preprocessed_right) {
          const StreamLease lease(*this);
          const Stream::ScopedBinding binding(lease.stream());
          const BasicDisparities<Gpu> disparities = relievo::MatchPair(
              Gpu::FromHost(preprocessed_left), Gpu::FromHost(preprocessed_right), options);
          return Disparities{Gpu::ToHost(disparities.disparity),
                             Gpu::ToHost(disparities.confidence)};
        });
  }

  DepthMap EstimateDepth(std::span<const LazyGrayView> views, InverseDepthRange inverse_depth_range,
                         const DepthOptions& options) override {
    std::vector<std::shared_ptr<ImageCache::Entry>> entries;
    for (const LazyGrayView& view : views) {
      entries.emplace_back(image_cache_.GetOrCreateEntry(view))->LoadImage(view);
    }
    const StreamLease lease(*this);
    const Stream::ScopedBinding binding(lease.stream());
    std::vector<BasicGrayView<Gpu>> device_views;
    device_views.reserve(views.size());
    for (size_t i = 0; i < views.size(); ++i) {
      device_views.push_back({views[i].view, entries[i]->GetDeviceImage()});
    }
    return DownloadDepthMap(relievo::EstimateDepth(device_views, inverse_depth_range, options));
  }

 private:
  static constexpr size_t kMaxStreamCount = 4;

  // Waits for an idle stream. It takes the most recently used one, whose memory pool is the most
  // likely to hold blocks of the required sizes.
  class StreamLease {
   public:
    explicit StreamLease(GpuBackend& backend) : backend_(backend) {
      std::unique_lock lock(backend.mutex_);
      backend.stream_released_.wait(lock, [&] { return !backend.idle_streams_.empty(); });
      stream_ = std::move(backend.idle_streams_.back());
      backend.idle_streams_.pop_back();
    }
    ~StreamLease() {
      const std::scoped_lock lock(backend_.mutex_);
      backend_.idle_streams_.push_back(std::move(stream_));
      backend_.stream_released_.notify_one();
    }

    Stream& stream() const { return *stream_; }

   private:
    GpuBackend& backend_;
    std::unique_ptr<Stream> stream_;
  };

  std::string name_;
  ImageCache image_cache_;
  std::mutex mutex_;
  std::condition_variable stream_released_;
  std::vector<std::unique_ptr<Stream>> idle_streams_;  // Guarded by `mutex_`.
};

}  // namespace

int CountGpus() {
  int count = 0;
  CheckCuda(cudaGetDeviceCount(&count));
  return count;
}

std::unique_ptr<StereoBackend> CreateGpuBackend(int device_index) {
  cudaDeviceProp properties{};
  CheckCuda(cudaGetDeviceProperties(&properties, device_index));
  const std::string name = properties.name;
  if (10 * properties.major + properties.minor < 75) {
    throw GpuError("{} has compute capability {}.{}, but at least 7.5 is required", name,
                   properties.major, properties.minor);
  }
  size_t free_bytes = 0, total_bytes = 0;
  CheckCuda(cudaSetDevice(device_index));
  CheckCuda(cudaMemGetInfo(&free_bytes, &total_bytes));
  if (free_bytes < kBytesPerGibibyte) {
    throw GpuError("{} has only {} MB of free memory, but at least 1024 MB is required", name,
                   free_bytes >> 20);
  }
  return std::make_unique<GpuBackend>(device_index, name, free_bytes);
}

}  // namespace relievo
