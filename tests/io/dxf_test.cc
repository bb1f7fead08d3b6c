#include <ogrsf_frmts.h>

#include <cmath>
#include <map>
#include <string>

#include "relievo/geo/crs.h"
#include "relievo/io/maps.h"
#include "relievo/pipeline/export.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

TEST(DxfExport, GdalReadsContoursAtTheirElevationsOnMajorAndMinorLayers) {
  const TempDirectory directory;
  const auto export_dxf = [&] {
    Progress progress;
    Export(directory.path(), Format::kDxf, directory / "contours.dxf", {}, progress);
  };
  EXPECT_THAT(GetErrorMessage(export_dxf), testing::HasSubstr("contours need georeferenced"));
  // A cone whose apex is at 522 ft, and whose contours are closed down to 502 ft.
  const MapGrid grid{{3'114'000, 10'070'000}, {1, -1}, 88, 88};
  const Eigen::Vector2d apex = grid.CellToMapPosition({44, 44});
  Image<float> heights(grid.width, grid.height);
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x)
      heights(x, y) = 522 - 0.5 * (grid.CellToMapPosition({x + 0.5, y + 0.5}) - apex).norm();
  }
  WriteContours(directory / "contours.gpkg", grid, ParseCrsCandidates("EPSG:2277")[0].wkt, heights,
                2);
  export_dxf();

  EXPECT_THAT(ReadFile(directory / "contours.dxf"), testing::HasSubstr("$INSUNITS\n70\n2\n"));
  GDALAllRegister();
  const GDALDatasetUniquePtr dataset(
      GDALDataset::Open((directory / "contours.dxf").c_str(), GDAL_OF_VECTOR));
  ASSERT_TRUE(dataset);
  std::map<int, int> line_count_by_elevation;
  for (const auto& feature : *dataset->GetLayer(0)) {
    ASSERT_EQ(feature->GetGeometryRef()->getGeometryType(), wkbLineString25D);
    const OGRLineString& line = *feature->GetGeometryRef()->toLineString();
    const auto elevation = static_cast<int>(line.getZ(0));
    ++line_count_by_elevation[elevation];
    EXPECT_STREQ(feature->GetFieldAsString("Layer"),
                 elevation % 10 == 0 ? "CONTOUR_MAJOR" : "CONTOUR_MINOR");
    EXPECT_EQ(line.get_IsClosed() != 0, elevation >= 502);
    for (const OGRPoint& point : line) {
      EXPECT_EQ(point.getZ(), elevation);
      EXPECT_NEAR((Eigen::Vector2d(point.getX(), point.getY()) - apex).norm(),
                  2 * (522 - elevation), elevation >= 502 ? 0.05 : 0.6);
    }
  }
  EXPECT_EQ(line_count_by_elevation.size(), 15);
  EXPECT_EQ(line_count_by_elevation[500], 4);
}

}  // namespace
}  // namespace relievo
