#include <algorithm>
#include <cmath>

#include "pipeline/report/report.h"
#include "pipeline/report/sections.h"
#include "pipeline/stages/roi.h"
#include "relievo/core/hash.h"
#include "relievo/core/parallel.h"
#include "relievo/core/resample.h"
#include "relievo/fusion/decimation.h"
#include "relievo/io/photo.h"
#include "relievo/stereo/disparity_conversion.h"

namespace relievo {
namespace {

constexpr const char* kJpegDataUrlPrefix = "data:image/jpeg;base64,";
constexpr int kPreviewJpegQuality = 85;

// Returns the bytes of `values` in base64, for a JavaScript typed array.
template <typename T>
std::string EncodeTypedArray(const std::vector<T>& values) {
  return EncodeBase64({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

OrderedJson EncodeSubmeshGeometries(const TexturedModel& model) {
  OrderedJson geometries = OrderedJson::array();
  for (const TexturedSubmesh& submesh : model) {
    geometries.push_back(
        {{"positions", EncodeTypedArray(submesh.mesh.positions)},
         {"uvs", EncodeTypedArray(submesh.uvs)},
         {"faces", EncodeTypedArray(submesh.mesh.faces)},
         {"texture_url", kJpegDataUrlPrefix + EncodeBase64(submesh.texture_jpeg)}});
  }
  return geometries;
}

// Encodes a pseudorandom sample of the dense cloud or, without one, of the tie points.
OrderedJson EncodePointGeometries(const RunContext& context) {
  constexpr double kMaxPointCount = 300'000;
  const CachedCloud& cloud = context.cloud;
  const size_t point_count =
      cloud.point_count > 0 ? context.summary.points : context.model.points.size();
  Mesh sample;
  uint32_t point_index = 0;
  const auto sample_point = [&](const std::array<float, 3>& position,
                                const std::array<uint8_t, 3>& color) {
    if (HashUint32(point_index++) * 0x1p-32 * static_cast<double>(point_count) >= kMaxPointCount)
      return;
    sample.positions.push_back(position);
    sample.colors.push_back(color);
  };
  const ConvexRegion region = cloud.point_count > 0 ? GetCloudRegion(context) : ConvexRegion();
  for (int chunk_index = 0; chunk_index < std::ssize(cloud.chunk_paths); ++chunk_index) {
    for (const CloudPoint& point : cloud.ReadChunk(chunk_index)) {
      if (region.Contains(context.georeference.frame.origin +
                          Eigen::Vector3f(point.position.data()).cast<double>()))
        sample_point(point.position, point.color);
    }
  }
  if (cloud.point_count == 0) {
    for (const auto& [point_id, point] : context.model.points) {
      const Eigen::Vector3f position =
          (point.position - context.georeference.frame.origin).cast<float>();
      sample_point({position.x(), position.y(), position.z()}, point.color);
    }
  }
  return OrderedJson::array({{{"positions", EncodeTypedArray(sample.positions)},
                              {"colors", EncodeTypedArray(sample.colors)}}});
}

OrderedJson CreateDepthThumbnails(const CachedViews& views, int view_index,
                                  const Image<float>& depth, const ReportOptions& options) {
  constexpr int kThumbnailSizePx = 260;
  const auto [width, height] = LimitLongSide({depth.width(), depth.height()}, kThumbnailSizePx);
  Image<float> scaled_inverse_depth(width, height);
  for (int i = 0; i < width * height; ++i) {
    scaled_inverse_depth[i] =
        1e9F / depth(i % width * depth.width() / width, i / width * depth.height() / height);
  }
  OrderedJson thumbnails = {
      {"name", views[view_index].image.name},
      {"depth_url", EncodeJpegDataUrl(ColorizeDisparities(scaled_inverse_depth))}};
  if (!options.include_source_images) return thumbnails;
  ColorImage image = views.ReadColorImage(view_index);
  const Image<uint8_t> mask = views.ReadMask(view_index);
  for (size_t i = 0; i < mask.size(); ++i) image[i] = mask[i] != 0 ? image[i] : Color{};
  thumbnails["image_url"] = EncodeJpegDataUrl(ResizeByArea(image, width, height));
  return thumbnails;
}

}  // namespace

std::string EncodeJpegDataUrl(const ColorImage& image) {
  return kJpegDataUrlPrefix + EncodeBase64(EncodeJpeg(image, kPreviewJpegQuality));
}

TexturedModel CreateModelPreview(const TexturedModel& model) {
  constexpr double kMaxFaceCount = 200'000, kMaxTextureBytes = 3e6;
  size_t face_count = 0, texture_bytes = 0;
  for (const TexturedSubmesh& submesh : model) {
    face_count += submesh.mesh.faces.size();
    texture_bytes += submesh.texture_jpeg.size();
  }
  // Each level halves the width and height, which divides the bytes by about 4.
  const int downsample_level =
      std::max(0, static_cast<int>(std::ceil(std::log2(texture_bytes / kMaxTextureBytes) / 2)));
  TexturedModel preview(model.size());
  ParallelFor(static_cast<int>(model.size()), [&](int i) {
    TexturedSubmesh& submesh = preview[i] = model[i];
    if (face_count > kMaxFaceCount) DecimateForPreview(kMaxFaceCount / face_count, submesh);
    submesh.texture_jpeg =
        EncodeJpeg(DecodeJpeg(submesh.texture_jpeg, downsample_level), kPreviewJpegQuality);
  });
  return preview;
}

OrderedJson CreateScenePreview(const RunContext& context) {
  const OutputFrame& frame = context.georeference.frame;
  OrderedJson cameras = OrderedJson::array();
  for (const auto& [image_id, image] : context.model.images) {
    const Pose world_from_cam = image.cam_from_world.Inverse();
    const Eigen::Vector3d center = world_from_cam.translation - frame.origin;
    const Eigen::Quaterniond& rotation = world_from_cam.rotation;
    const Camera& camera = context.model.cameras.at(image.camera_id);
    // The frustum of a wide camera is drawn at most 120 degrees wide.
    const Eigen::Array2d normalized_size = (Eigen::Array2d(camera.width, camera.height) /
                                            GetIntrinsics(camera).focal_length_px.array())
                                               .min(2 * std::numbers::sqrt3);
    cameras.push_back({{"center", {center.x(), center.y(), center.z()}},
                       {"world_from_cam", {rotation.x(), rotation.y(), rotation.z(), rotation.w()}},
                       {"normalized_size", {normalized_size.x(), normalized_size.y()}}});
  }
  OrderedJson up_vector;
  for (const double coordinate : GetUpVector(frame.up_axis)) up_vector.push_back(coordinate);
  return {{"up_vector", up_vector},
          {"cameras", cameras},
          {"geometries", context.model_preview.empty()
                             ? EncodePointGeometries(context)
                             : EncodeSubmeshGeometries(context.model_preview)}};
}

DepthSummary SummarizeDepthMaps(const CachedViews& views, const ReportOptions& options,
                                size_t memory_budget_bytes) {
  constexpr int kMaxPreviewCount = 12;
  constexpr size_t kBytesPerPixel = 16;
  const int stride = (views.size() + kMaxPreviewCount - 1) / kMaxPreviewCount;
  DepthSummary summary;
  summary.previews.resize((views.size() + stride - 1) / stride);
  // For each view, the number of pixels with a depth and the number that could have one.
  std::vector<Eigen::Array2d> pixel_counts(views.size());
  ParallelForWithMemoryLimit(
      memory_budget_bytes, kBytesPerPixel * views.max_pixel_count(), views.size(),
      [&](int view_index) {
        const Image<float> depth = views.ReadDepthChannel(view_index);
        const ptrdiff_t blank_count = views[view_index].pinhole.is_partial()
                                          ? std::ranges::count(views.ReadMask(view_index), 0)
                                          : 0;
        pixel_counts[view_index] = static_cast<double>(depth.size()) -
                                   Eigen::Array2d(std::ranges::count(depth, 0), blank_count);
        if (view_index % stride == 0)
          summary.previews[view_index / stride] =
              CreateDepthThumbnails(views, view_index, depth, options);
      });
  // All views of an image report the coverage of the whole image.
  for (int view_index = 0; view_index < views.size(); ++view_index) {
    if (const int first_index = views.GetFirstViewIndex(view_index); first_index != view_index)
      pixel_counts[first_index] += pixel_counts[view_index];
  }
  for (int view_index = 0; view_index < views.size(); ++view_index) {
    const Eigen::Array2d& counts = pixel_counts[views.GetFirstViewIndex(view_index)];
    summary.coverage_fractions.push_back(counts[0] / std::max(1.0, counts[1]));
  }
  return summary;
}

}  // namespace relievo
