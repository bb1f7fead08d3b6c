#include "relievo/core/camera.h"

#include <algorithm>
#include <numbers>
#include <ranges>

#include "relievo/core/camera_parameter_names.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

// `parameter_layout` has one character per parameter:
//   f    shared focal length     x y  fx and fy                 u v  principal point
//   1-6  radial coefficients     a-c  radial denominator        p q  tangential coefficients
//   s t  thin-prism r^2 terms    S T  thin-prism r^4 terms      m n  projection parameters
//   w h  the size of the full sphere
struct CameraModelSpec {
  std::string_view name;
  std::string_view parameter_layout;
  Projection projection = Projection::kPerspective;
  bool is_distortion_sequential = false;
};

constexpr std::array<CameraModelSpec, 18> kCameraModelSpecs = {{
    {"SIMPLE_PINHOLE", "fuv"},
    {"PINHOLE", "xyuv"},
    {"SIMPLE_RADIAL", "fuv1"},
    {"RADIAL", "fuv12"},
    {"OPENCV", "xyuv12pq"},
    {"OPENCV_FISHEYE", "xyuv1234", Projection::kEquidistant},
    {"FULL_OPENCV", "xyuv12pq3abc"},
    {"FOV", "xyuvm", Projection::kFieldOfView},
    {"SIMPLE_RADIAL_FISHEYE", "fuv1", Projection::kEquidistant},
    {"RADIAL_FISHEYE", "fuv12", Projection::kEquidistant},
    {"THIN_PRISM_FISHEYE", "xyuv12pq34st", Projection::kEquidistant},
    {"RAD_TAN_THIN_PRISM_FISHEYE", "xyuv123456qpsStT", Projection::kEquidistant, true},
    {"SIMPLE_DIVISION", "fuvm", Projection::kDivision},
    {"DIVISION", "xyuvm", Projection::kDivision},
    {"SIMPLE_FISHEYE", "fuv", Projection::kEquidistant},
    {"FISHEYE", "xyuv", Projection::kEquidistant},
    {"EUCM", "xyuvmn", Projection::kExtendedUnified},
    {"EQUIRECTANGULAR", "wh", Projection::kEquirectangular},
}};

// The symbols of the projection and distortion coefficients, which default to zero.
constexpr std::string_view kCoefficientSymbols = "123456abcpqstSTmn";

// Returns the member of `intrinsics` for `symbol`, which is one of "xyuv" or a coefficient.
auto& GetMember(auto& intrinsics, char symbol) {
  const auto find_index = [symbol](std::string_view symbols) { return symbols.find(symbol); };
  if (const size_t i = find_index("xy"); i < 2) return intrinsics.focal_length_px.data()[i];
  if (const size_t i = find_index("uv"); i < 2) return intrinsics.principal_point_px.data()[i];
  if (const size_t i = find_index("123456"); i < 6) return intrinsics.radial[i];
  if (const size_t i = find_index("abc"); i < 3) return intrinsics.radial_denominator[i];
  if (const size_t i = find_index("pq"); i < 2) return intrinsics.tangential[i];
  if (const size_t i = find_index("stST"); i < 4) return intrinsics.thin_prism[i];
  return intrinsics.projection_parameters.at(find_index("mn"));
}

// Returns whether `spec` has every nonzero coefficient of `intrinsics`.
bool CanRepresent(const CameraModelSpec& spec, const CameraIntrinsics& intrinsics) {
  return spec.projection == intrinsics.projection &&
         spec.is_distortion_sequential == intrinsics.is_distortion_sequential &&
         std::ranges::all_of(kCoefficientSymbols, [&](char symbol) {
           return GetMember(intrinsics, symbol) == 0 || spec.parameter_layout.contains(symbol);
         });
}

const CameraModelSpec& GetCameraModelSpec(CameraModel model) {
  return kCameraModelSpecs.at(static_cast<size_t>(model));
}

}  // namespace

std::optional<CameraModel> FindCameraModelById(int id) {
  if (id < 0 || id >= std::ssize(kCameraModelSpecs)) return std::nullopt;
  return static_cast<CameraModel>(id);
}

std::optional<CameraModel> FindCameraModelByName(std::string_view name) {
  const auto* spec = std::ranges::find(kCameraModelSpecs, name, &CameraModelSpec::name);
  return FindCameraModelById(static_cast<int>(spec - kCameraModelSpecs.begin()));
}

std::string_view GetCameraModelName(CameraModel model) { return GetCameraModelSpec(model).name; }

int GetParameterCount(CameraModel model) {
  return static_cast<int>(GetCameraModelSpec(model).parameter_layout.size());
}

std::vector<std::string_view> GetParameterNames(CameraModel model) {
  constexpr std::string_view kSymbols = "fxyuv123456abcpqstSTwhmn";
  constexpr std::array<std::string_view, kSymbols.size()> kNames = {
      "f",  "fx", "fy", "cx", "cy",  "k1",  "k2",  "k3",  "k4", "k5", "k6",    "k4",
      "k5", "k6", "p1", "p2", "sx1", "sy1", "sx2", "sy2", "w",  "h",  "alpha", "beta"};
  const CameraModelSpec& spec = GetCameraModelSpec(model);
  std::vector<std::string_view> names;
  for (const char symbol : spec.parameter_layout) names.push_back(kNames.at(kSymbols.find(symbol)));
  if (spec.projection == Projection::kFieldOfView) names.back() = "omega";
  if (spec.projection == Projection::kDivision) names.back() = "k";
  return names;
}

Camera ResizeCamera(const Camera& camera, int width, int height) {
  const double scale_x = static_cast<double>(width) / camera.width;
  const double scale_y = static_cast<double>(height) / camera.height;
  Camera resized_camera{camera.model, width, height, camera.parameters};
  const std::string_view layout = GetCameraModelSpec(camera.model).parameter_layout;
  for (size_t i = 0; i < layout.size(); ++i) {
    if (std::string_view("xuw").contains(layout[i])) resized_camera.parameters.at(i) *= scale_x;
    if (std::string_view("yvh").contains(layout[i])) resized_camera.parameters.at(i) *= scale_y;
    if (layout[i] == 'f') resized_camera.parameters.at(i) *= (scale_x + scale_y) / 2;
  }
  return resized_camera;
}

CameraIntrinsics GetIntrinsics(const Camera& camera) {
  const CameraModelSpec& spec = GetCameraModelSpec(camera.model);
  if (camera.parameters.size() != spec.parameter_layout.size()) {
    throw Error("the camera model {} requires {} parameters, but the camera has {}", spec.name,
                spec.parameter_layout.size(), camera.parameters.size());
  }
  CameraIntrinsics intrinsics{.projection = spec.projection,
                              .is_distortion_sequential = spec.is_distortion_sequential};
  if (spec.projection == Projection::kEquirectangular) {
    const Eigen::Vector2d size_px(camera.parameters.data());
    intrinsics.focal_length_px = Eigen::Vector2d(size_px.x() / 2, size_px.y()) / std::numbers::pi;
    intrinsics.principal_point_px = size_px / 2;
  } else {
    for (const auto [symbol, value] : std::views::zip(spec.parameter_layout, camera.parameters)) {
      if (symbol == 'f') {
        intrinsics.focal_length_px.setConstant(value);
      } else {
        GetMember(intrinsics, symbol) = value;
      }
    }
  }
  if (!(intrinsics.focal_length_px.minCoeff() > 0)) {
    throw Error("a camera's focal length is {} px; it must be positive",
                intrinsics.focal_length_px.minCoeff());
  }
  return intrinsics;
}

Camera ToCamera(const CameraIntrinsics& intrinsics, int width, int height) {
  using enum CameraModel;
  if (intrinsics.projection == Projection::kEquirectangular) {
    const Eigen::Vector2d size_px = 2 * intrinsics.principal_point_px;
    return {kEquirectangular, width, height, {size_px.x(), size_px.y()}};
  }
  for (const CameraModel model : {kOpenCv, kFullOpenCv, kOpenCvFisheye, kThinPrismFisheye,
                                  kRadTanThinPrismFisheye, kFov, kDivision, kEucm}) {
    const CameraModelSpec& spec = GetCameraModelSpec(model);
    if (!CanRepresent(spec, intrinsics)) continue;
    Camera camera{model, width, height};
    for (const char symbol : spec.parameter_layout)
      camera.parameters.push_back(GetMember(intrinsics, symbol));
    return camera;
  }
  throw Error("no COLMAP camera model has this combination of distortion coefficients");
}

bool IsPinhole(const CameraIntrinsics& intrinsics) {
  return CanRepresent(GetCameraModelSpec(CameraModel::kPinhole), intrinsics);
}

}  // namespace relievo
