#include "pipeline/measure/measurement_format.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <string>
#include <vector>

#include "relievo/core/text.h"
#include "relievo/pipeline/measure.h"

namespace relievo {
namespace {

// A fixed number of decimals would erase the volume of a small object.
double RoundToSignificantDigits(double value, int digit_count = 7) {
  return ParseNumber<double>(std::format("{:.{}g}", value, digit_count)).value_or(NAN);
}

// Shows `value` with the decimals that give `reference` at least four digits.
std::string FormatTableNumber(double value, double reference) {
  const double decimal_count = reference > 0 ? 3 - std::floor(std::log10(reference)) : 1;
  return std::format("{:.{}f}", value, static_cast<int>(std::clamp(decimal_count, 1.0, 12.0)));
}

std::string FormatVolumeTable(const OrderedJson& entries) {
  constexpr double kCubicMetersPerCubicYard = 0.764554857984;
  const bool is_metric = entries[0].at("is_metric");
  const bool is_in_feet = entries[0].at("height_unit").get<std::string>().contains("foot");
  const std::string unit = is_metric ? "m" : "units";
  std::vector<std::vector<std::string>> rows = {{"name", "area " + unit + "2", "cut " + unit + "3",
                                                 "fill " + unit + "3", "net " + unit + "3",
                                                 "stddev " + unit + "3"}};
  if (is_in_feet) rows[0].emplace_back("net yd3");
  for (const OrderedJson& entry : entries) {
    std::vector<std::string>& row = rows.emplace_back(1, entry.at("name").get<std::string>());
    std::ranges::replace(row[0], '\n', ' ');
    if (entry.contains("error")) {
      row.resize(rows[0].size(), "-");
      continue;
    }
    const double reference_m3 =
        std::max<double>({entry.at("cut_m3"), entry.at("fill_m3"), entry.at("volume_stddev_m3")});
    row.push_back(FormatTableNumber(entry.at("area_m2"), entry.at("area_m2")));
    for (const char* key : {"cut_m3", "fill_m3", "volume_m3", "volume_stddev_m3"})
      row.push_back(FormatTableNumber(entry.at(key), reference_m3));
    if (is_in_feet) {
      row.push_back(FormatTableNumber(
          entry.at("volume_m3").get<double>() / kCubicMetersPerCubicYard, reference_m3));
    }
  }
  std::vector<size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    text += std::format("{:<{}}", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) text += std::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

std::string QuoteCsvCell(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string cell = "\"";
  for (const char character : text) cell.append(character == '"' ? 2 : 1, character);
  return cell + '"';
}

std::string FormatProfileCsv(const OrderedJson& entries) {
  std::string text = "name,distance_m,x,y,height,base_height\n";
  for (const OrderedJson& entry : entries) {
    const std::string name = QuoteCsvCell(entry.at("name"));
    for (const OrderedJson& sample : entry.at("samples")) {
      text += name;
      for (const OrderedJson& value : sample) text += "," + (value.is_null() ? "" : value.dump());
      text += '\n';
    }
  }
  return text;
}

}  // namespace

OrderedJson CreateVolumeEntries(const Volume& volume, double meters_per_height_unit) {
  const auto round = [](double value) { return RoundToSignificantDigits(value); };
  const auto round_estimate = [](double value) { return RoundToSignificantDigits(value, 3); };
  return {{"volume_m3", round(volume.GetNetVolumeM3())},
          {"volume_stddev_m3", round_estimate(volume.GetStddevM3())},
          {"cut_m3", round(volume.cut_m3)},
          {"fill_m3", round(volume.fill_m3)},
          {"area_m2", round(volume.area_m2)},
          {"perimeter_m", round(volume.perimeter_m)},
          {"stddev_components_m3",
           {{"surface", round_estimate(volume.surface_stddev_m3)},
            {"base", round_estimate(volume.base_stddev_m3)},
            {"scale", round_estimate(volume.scale_stddev_m3)},
            {"gaps", round_estimate(volume.gap_stddev_m3)}}},
          {"missing_fraction", RoundTo4Decimals(volume.missing_fraction)},
          {"interpolated_fraction", RoundTo4Decimals(volume.interpolated_fraction)},
          {"base_height", round(volume.base_height_m / meters_per_height_unit)},
          {"base_slope_deg", RoundTo4Decimals(volume.base_slope_deg)},
          {"boundary_offset_m", round_estimate(volume.boundary_offset_m)},
          {"boundary_rms_m", round_estimate(volume.boundary_rms_m)}};
}

OrderedJson CreateProfileEntries(std::span<const ProfileSample> samples,
                                 double meters_per_height_unit) {
  constexpr int kCoordinateDigitCount = 12;
  const auto to_height = [&](double height_m) {
    return RoundToSignificantDigits(height_m / meters_per_height_unit);
  };
  OrderedJson sample_entries = OrderedJson::array();
  double min_height_m = NAN, max_height_m = NAN, surface_length_m = 0;
  const ProfileSample* previous = nullptr;
  for (const ProfileSample& sample : samples) {
    sample_entries.push_back(
        {{"distance_m", RoundToSignificantDigits(sample.distance_m)},
         {"x", RoundToSignificantDigits(sample.position.x(), kCoordinateDigitCount)},
         {"y", RoundToSignificantDigits(sample.position.y(), kCoordinateDigitCount)},
         {"height", to_height(sample.height_m)},
         {"base_height", to_height(sample.base_height_m)}});
    min_height_m = std::fmin(min_height_m, sample.height_m);
    max_height_m = std::fmax(max_height_m, sample.height_m);
    if (previous != nullptr) {
      const double rise_m = sample.height_m - previous->height_m;
      surface_length_m +=
          std::hypot(sample.distance_m - previous->distance_m, std::isnan(rise_m) ? 0 : rise_m);
    }
    previous = &sample;
  }
  return {{"length_m", RoundToSignificantDigits(samples.back().distance_m)},
          {"surface_length_m", RoundToSignificantDigits(surface_length_m)},
          {"min_height", to_height(min_height_m)},
          {"max_height", to_height(max_height_m)},
          {"samples", std::move(sample_entries)}};
}

std::string FormatMeasurements(MeasurementKind kind, std::string_view json) {
  const OrderedJson entries = OrderedJson::parse(json);
  return kind == MeasurementKind::kVolume ? FormatVolumeTable(entries) : FormatProfileCsv(entries);
}

}  // namespace relievo
