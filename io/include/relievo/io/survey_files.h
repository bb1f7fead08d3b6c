#pragma once

#include <Eigen/Geometry>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "relievo/core/progress.h"
#include "relievo/core/survey.h"
#include "relievo/io/photo.h"

// Image geolocation files and scale bar files. Fields are separated by whitespace, commas or
// semicolons. Invalid or ambiguous input throws an error that names the line.

namespace relievo {

// Image sizes by relative path. Names in a survey file match case-insensitively, and may omit the
// directory or the extension.
// An empty size marks an ignored downscaled copy; a row that names it is an error.
using ImageSizeMap = std::map<std::string, ImageSize>;

struct CrsDeclaration {
  std::string text;
  std::string source_location;  // File and line number, for error messages.
};

// What a file states about its coordinates.
struct CoordinateDeclaration {
  std::string GetCrsLocation() const { return crs ? crs->source_location : source_name; }

  std::string source_name;  // Of the file, for messages.
  std::optional<CrsDeclaration> crs;
  // Without `crs`: a title line or a column's value, which may be the registered name of a CRS.
  std::optional<CrsDeclaration> crs_name;
  // False if neither a header nor the format tells whether the first coordinate is the easting.
  bool is_axis_order_known = true;
  double meters_per_unit = 0, meters_per_height_unit = 0;  // 0 unless the header states them.
  // X, Y, longitude and latitude of a row that has geographic besides grid coordinates.
  std::optional<Eigen::Vector4d> reference_point;
};

struct GeolocationFile {
  struct Row {
    GnssPosition gnss;
    std::optional<Eigen::Quaterniond> world_from_cam;  // East-north-up.
  };

  CoordinateDeclaration declaration;
  std::map<std::string, Row> rows;  // By image name.
  size_t unknown_row_count = 0;     // The rows that name no input image.
};
GeolocationFile ReadGeolocationFile(const Path& path, const ImageSizeMap& image_sizes,
                                    Progress& progress);

// Appends the scale bars' endpoints to `markers`, which the returned scale bars index.
std::vector<ScaleBar> ReadScaleBars(const Path& path, const ImageSizeMap& image_sizes,
                                    std::vector<Marker>& markers, Progress& progress);

}  // namespace relievo
