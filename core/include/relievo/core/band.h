#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

// Vendor-independent radiometric metadata of a single-band image from a multispectral camera.
namespace relievo {

// radiance = gain * (raw - black_level) / (vignetting * (1 + row_gradient * y)).
struct RadiometricModel {
  double black_level = 0;
  double saturation_level = INFINITY;
  double gain = 1;
  double row_gradient = 0;
  bool is_absolute = false;  // If true, radiance is in W/m2/sr/nm and irradiance in W/m2/nm.

  // Radial model: vignetting = 1 + sum of radial_vignetting[i] * r^(i + 1), where r is the distance
  // from `vignetting_center_px`. If `is_vignetting_inverted`, it is the reciprocal of that value.
  Eigen::Vector2d vignetting_center_px = Eigen::Vector2d::Zero();
  std::vector<double> radial_vignetting;
  bool is_vignetting_inverted = false;

  // Alternative model: vignetting = sum of coefficient * x^x_power * y^y_power, with x and y
  // normalized by the image size.
  struct PolynomialTerm {
    double coefficient;
    int x_power, y_power;
  };
  std::vector<PolynomialTerm> polynomial_vignetting;
};

// A measurement from the downwelling light sensor (DLS).
struct IrradianceReading {
  double irradiance = 0;
  // In east-north-up coordinates. Unset if `irradiance` is already corrected to the horizontal.
  std::optional<Eigen::Vector3d> sensor_normal;
};

struct BandLabel {
  bool IsThermal() const { return wavelength_nm > 3000; }

  std::string name;
  int wavelength_nm = 0;  // 0 for a spectral index such as NDVI.
};

struct BandMetadata {
  BandLabel label;
  RadiometricModel radiometric_model;
  std::optional<IrradianceReading> irradiance_reading;
  bool has_panel = false;  // The image shows a reflectance calibration panel.
  std::optional<double> panel_albedo;
};

// The source of the reflectance calibration, in order of increasing accuracy.
enum class ReflectanceSource { kRelative, kIrradianceSensor, kPanel };

// Returns the value of the REFLECTANCE key in raster metadata.
inline const char* ToString(ReflectanceSource source) {
  return std::array{"relative", "light sensor", "panel"}[static_cast<int>(source)];
}

}  // namespace relievo
