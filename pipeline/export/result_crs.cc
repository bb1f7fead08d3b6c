#include "pipeline/export/result_crs.h"

#include <nlohmann/json.hpp>
#include <string>

#include "pipeline/runtime/output_names.h"
#include "relievo/core/error.h"
#include "relievo/geo/height_datum.h"
#include "relievo/io/glb_reader.h"
#include "relievo/io/ply.h"

namespace relievo {
namespace {

// Returns an empty string if there is no report, or if it lacks `key`.
std::string ReadReportedGeoreference(const Path& output_directory, const char* key) {
  const Path path = output_directory / kReportJsonName;
  if (!exists(path)) return "";
  try {
    const nlohmann::json section =
        nlohmann::json::parse(ReadFile(path)).value("georeference", nlohmann::json());
    return section.is_object() ? section.value(key, "") : "";
  } catch (const nlohmann::json::exception& error) {
    throw Error("cannot read {}: {}", path.string(), error.what());
  }
}

}  // namespace

Placement ReadResultPlacement(const Path& source) {
  return source.extension() == ".glb" ? GlbReader(source).placement()
                                      : PlyReader(source).placement();
}

std::optional<Crs> ReadReportedCrs(const Path& output_directory) {
  const std::string code = ReadReportedGeoreference(output_directory, "crs");
  if (code.empty()) return std::nullopt;
  return ParseCrsCandidates(code)[0];
}

std::optional<Crs> FindResultCrs(const Path& output_directory, const Path& source) {
  const std::string code = ReadResultPlacement(source).crs;
  if (code.empty()) return ReadReportedCrs(output_directory);
  return ParseCrsCandidates(code)[0];
}

HeightDatum ReadReportedHeightDatum(const Path& output_directory) {
  const std::string name = ReadReportedGeoreference(output_directory, "height_datum");
  for (const HeightDatum datum :
       {HeightDatum::kEllipsoid, HeightDatum::kGeoid, HeightDatum::kRelative}) {
    if (name == ToString(datum)) return datum;
  }
  return HeightDatum::kUnknown;
}

}  // namespace relievo
