#include "relievo/fusion/ray_tracer.h"

#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>
#else
#include <embree3/rtcore.h>
#endif

#include <algorithm>
#include <cmath>
#include <new>
#include <vector>

#include "relievo/core/error.h"

namespace relievo {
namespace {

RTCRay MakeRay(const Eigen::Vector3f& origin, const Eigen::Vector3f& direction,
               float max_distance) {
  return {.org_x = origin.x(),
          .org_y = origin.y(),
          .org_z = origin.z(),
          .dir_x = direction.x(),
          .dir_y = direction.y(),
          .dir_z = direction.z(),
          .tfar = max_distance,
          .mask = ~0U};
}

template <typename Query, typename QueryFunction>
void RunRayQuery(QueryFunction query_function, RTCScene scene, Query& query) {
#if RTC_VERSION_MAJOR >= 4
  query_function(scene, &query, nullptr);
#else
  RTCIntersectContext context;
  rtcInitIntersectContext(&context);
  query_function(scene, &context, &query);
#endif
}

}  // namespace

struct RayTracer::EmbreeHandles {
  std::unique_ptr<RTCDeviceTy, decltype(&rtcReleaseDevice)> device{rtcNewDevice(nullptr),
                                                                   rtcReleaseDevice};
  std::unique_ptr<RTCSceneTy, decltype(&rtcReleaseScene)> scene{nullptr, rtcReleaseScene};
};

RayTracer::RayTracer(const Mesh& mesh) : handles_(std::make_unique<EmbreeHandles>()) {
  RTCDevice device = handles_->device.get();
  if (device == nullptr) throw Error("cannot create an Embree device: this CPU is not supported");
  handles_->scene.reset(rtcNewScene(device));
  RTCScene scene = handles_->scene.get();
  rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST);
  RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
  const auto set_buffer = [&]<typename T>(RTCBufferType type, RTCFormat format,
                                          const std::vector<T>& values) {
    void* buffer = rtcSetNewGeometryBuffer(geometry, type, 0, format, sizeof(T), values.size());
    if (buffer == nullptr && !values.empty()) throw std::bad_alloc();
    std::ranges::copy(values, static_cast<T*>(buffer));
  };
  set_buffer(RTC_BUFFER_TYPE_VERTEX, RTC_FORMAT_FLOAT3, mesh.positions);
  set_buffer(RTC_BUFFER_TYPE_INDEX, RTC_FORMAT_UINT3, mesh.faces);
  rtcCommitGeometry(geometry);
  rtcAttachGeometry(scene, geometry);
  rtcReleaseGeometry(geometry);
  rtcCommitScene(scene);
  if (rtcGetDeviceError(device) == RTC_ERROR_OUT_OF_MEMORY) throw std::bad_alloc();
}

RayTracer::~RayTracer() = default;

std::optional<RayTracer::Hit> RayTracer::CastRay(const Eigen::Vector3f& origin,
                                                 const Eigen::Vector3f& direction) const {
  RTCRayHit query{MakeRay(origin, direction, INFINITY), {.geomID = RTC_INVALID_GEOMETRY_ID}};
  RunRayQuery(rtcIntersect1, handles_->scene.get(), query);
  if (query.hit.geomID == RTC_INVALID_GEOMETRY_ID) return std::nullopt;
  Eigen::Vector3f normal =
      Eigen::Vector3f(query.hit.Ng_x, query.hit.Ng_y, query.hit.Ng_z).normalized();
  if (normal.dot(direction) > 0) normal = -normal;
  return Hit{query.ray.tfar, query.hit.primID, normal, query.hit.u, query.hit.v};
}

bool RayTracer::IsOccluded(const Eigen::Vector3f& start, const Eigen::Vector3f& end) const {
  RTCRay ray = MakeRay(start, end - start, 1);
  RunRayQuery(rtcOccluded1, handles_->scene.get(), ray);
  return ray.tfar < 0;
}

}  // namespace relievo
