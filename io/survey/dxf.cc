#include "relievo/io/dxf.h"

#include <ogrsf_frmts.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <functional>
#include <ostream>
#include <set>
#include <utility>

#include "io/system/gdal_scope.h"
#include "relievo/core/cancellation.h"
#include "relievo/core/error.h"

// GDAL's DXF driver is not used: it needs template files at run time, and writes neither the
// drawing's unit nor its view.

namespace relievo {
namespace {

constexpr const char* kMajorContourLayer = "CONTOUR_MAJOR";
constexpr const char* kMinorContourLayer = "CONTOUR_MINOR";

void ForEachContour(OGRLayer& layer,
                    const std::function<void(const OGRLineString&, double elevation)>& callback) {
  for (const auto& feature : layer) {
    ThrowIfCancelled();
    const OGRGeometry* geometry = feature->GetGeometryRef();
    if (geometry != nullptr && wkbFlatten(geometry->getGeometryType()) == wkbLineString &&
        geometry->toLineString()->getNumPoints() >= 2)
      callback(*geometry->toLineString(), feature->GetFieldAsDouble("elevation"));
  }
}

// Every fifth level is major, or every fourth if that gives a round number, as for 0.25.
double SelectMajorInterval(const std::set<double>& elevations) {
  double interval = INFINITY, previous = -INFINITY;
  for (const double elevation : elevations) {
    interval = std::min(interval, elevation - previous);
    previous = elevation;
  }
  const double exponent = std::log10(4 * interval);
  return (std::abs(exponent - std::round(exponent)) < 1e-6 ? 4 : 5) * interval;
}

// Returns the value of $INSUNITS. Drawings in US survey feet also declare feet, since CAD programs
// would otherwise rescale them on insertion.
int GetDxfUnitCode(const OGRSpatialReference* crs) {
  if (crs == nullptr || crs->IsGeographic() != 0) return 0;
  const double unit_m = crs->GetLinearUnits();
  return unit_m == 1 ? 6 : std::abs(unit_m - 0.3048) < 1e-5 ? 2 : 0;
}

class DxfWriter {
 public:
  DxfWriter(std::ostream& stream, int decimal_count)
      : stream_(stream), decimal_count_(decimal_count) {}

  void WriteHeader(const Eigen::AlignedBox3d& bounds, int unit_code) {
    stream_ << "999\n" << kGeneratorTag << "\n0\nSECTION\n2\nHEADER\n9\n$ACADVER\n1\nAC1009\n";
    stream_ << std::format("9\n$INSUNITS\n70\n{}\n9\n$EXTMIN\n", unit_code);
    WritePoint(bounds.min());
    stream_ << "9\n$EXTMAX\n";
    WritePoint(bounds.max());
    stream_ << "0\nENDSEC\n0\nSECTION\n2\nTABLES\n";
    WriteViewportTable(bounds);
    stream_ << "0\nTABLE\n2\nLTYPE\n70\n1\n"
               "0\nLTYPE\n2\nCONTINUOUS\n70\n0\n3\nSolid line\n72\n65\n73\n0\n40\n0.0\n0\nENDTAB\n"
               "0\nTABLE\n2\nLAYER\n70\n3\n";
    // The colors are black or white, orange and gray.
    for (const auto& [name, color_index] :
         {std::pair{"0", 7}, {kMajorContourLayer, 30}, {kMinorContourLayer, 8}})
      stream_ << std::format("0\nLAYER\n2\n{}\n70\n0\n62\n{}\n6\nCONTINUOUS\n", name, color_index);
    stream_ << "0\nENDTAB\n0\nENDSEC\n0\nSECTION\n2\nENTITIES\n";
  }

  void WritePolyline(const OGRLineString& line, double elevation, const char* layer_name) {
    constexpr int kClosedFlag = 1, k3dPolylineFlag = 8;
    const bool is_closed = line.getNumPoints() > 3 && line.get_IsClosed() != 0;
    stream_ << std::format("0\nPOLYLINE\n8\n{}\n66\n1\n10\n0.0\n20\n0.0\n30\n0.0\n70\n{}\n",
                           layer_name, k3dPolylineFlag + (is_closed ? kClosedFlag : 0));
    for (int i = 0; i < line.getNumPoints() - (is_closed ? 1 : 0); ++i) {
      stream_ << "0\nVERTEX\n8\n" << layer_name << '\n';
      WritePoint({line.getX(i), line.getY(i), elevation});
      stream_ << "70\n32\n";
    }
    stream_ << "0\nSEQEND\n8\n" << layer_name << '\n';
  }

  void WriteEnd() { stream_ << "0\nENDSEC\n0\nEOF\n"; }

 private:
  void WritePoint(const Eigen::Vector3d& point) {
    stream_ << std::format("10\n{0:.{3}f}\n20\n{1:.{3}f}\n30\n{2:.4f}\n", point.x(), point.y(),
                           point.z(), decimal_count_);
  }

  // Without it, the drawing opens at the origin, far from any map coordinates.
  void WriteViewportTable(const Eigen::AlignedBox3d& bounds) {
    stream_ << std::format(
        "0\nTABLE\n2\nVPORT\n70\n1\n0\nVPORT\n2\n*ACTIVE\n70\n0\n10\n0.0\n20\n0.0\n11\n1.0\n21\n1."
        "0\n"
        "12\n{0:.{3}f}\n22\n{1:.{3}f}\n13\n0.0\n23\n0.0\n14\n1.0\n24\n1.0\n15\n1.0\n25\n1.0\n"
        "16\n0.0\n26\n0.0\n36\n1.0\n17\n0.0\n27\n0.0\n37\n0.0\n40\n{2:.{3}f}\n41\n1.0\n42\n50.0\n"
        "43\n0.0\n44\n0.0\n50\n0.0\n51\n0."
        "0\n71\n0\n72\n100\n73\n1\n74\n1\n75\n0\n76\n0\n77\n0\n78\n0\n"
        "0\nENDTAB\n",
        bounds.center().x(), bounds.center().y(), 1.1 * bounds.sizes().head<2>().maxCoeff(),
        decimal_count_);
  }

  std::ostream& stream_;
  int decimal_count_;
};

}  // namespace

void ConvertContoursToDxf(const Path& geopackage_path, const Path& dxf_path) {
  const GdalScope scope;
  constexpr std::array<const char*, 2> kDrivers = {"GPKG", nullptr};
  const GDALDatasetUniquePtr dataset(
      GDALDataset::Open(absolute(geopackage_path).c_str(), GDAL_OF_VECTOR, kDrivers.data()));
  OGRLayer* layer = dataset ? dataset->GetLayerByName("contours") : nullptr;
  if (layer == nullptr || layer->GetLayerDefn()->GetFieldIndex("elevation") < 0)
    throw Error("{} has no layer 'contours' with a field 'elevation'", geopackage_path.string());
  Eigen::AlignedBox3d bounds;
  std::set<double> elevations;
  ForEachContour(*layer, [&](const OGRLineString& line, double elevation) {
    elevations.insert(elevation);
    for (const OGRPoint& point : line)
      bounds.extend(Eigen::Vector3d(point.getX(), point.getY(), elevation));
  });
  if (bounds.isEmpty()) bounds = {Eigen::Vector3d::Zero(), Eigen::Vector3d::Ones()};
  const double major_interval = SelectMajorInterval(elevations);
  const OGRSpatialReference* crs = layer->GetSpatialRef();
  WriteFile(dxf_path, [&](std::ostream& stream) {
    DxfWriter writer(stream, crs != nullptr && crs->IsGeographic() != 0 ? 9 : 3);
    writer.WriteHeader(bounds, GetDxfUnitCode(crs));
    ForEachContour(*layer, [&](const OGRLineString& line, double elevation) {
      const double major_index = elevation / major_interval;
      const bool is_major = std::abs(major_index - std::round(major_index)) < 0.01;
      writer.WritePolyline(line, elevation, is_major ? kMajorContourLayer : kMinorContourLayer);
    });
    writer.WriteEnd();
  });
}

}  // namespace relievo
