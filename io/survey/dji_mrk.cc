#include "relievo/io/dji_mrk.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "io/metadata/drone_tags.h"
#include "io/system/text_reader.h"
#include "io/system/unicode.h"
#include "relievo/core/error.h"
#include "relievo/core/point_statistics.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

using TagsByImageName = std::map<std::string, AcquisitionTags>;

struct MrkExposure {
  const Path* path;
  int sequence_number;
  std::optional<GnssPosition> gnss;  // Unset without a fix.
};

struct MrkMatch {
  const TagsByImageName::value_type* image;
  const MrkExposure* exposure;
};

bool HasMrkExtension(const Path& path) { return ToLower(path.extension().string()) == ".mrk"; }

std::vector<Path> ListMrkFiles(const Path& path) {
  if (!is_directory(path)) return {path};
  std::vector<Path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(
           path, std::filesystem::directory_options::skip_permission_denied)) {
    if (HasMrkExtension(entry.path()) && !entry.path().filename().string().starts_with('.'))
      paths.push_back(entry.path());
  }
  if (paths.empty()) throw Error("the directory {} contains no .MRK file", path.string());
  std::ranges::sort(paths);
  return paths;
}

// A row is `NUMBER SECONDS [WEEK] n,N e,E v,V latitude,Lat longitude,Lon height,Ellh`, three
// standard deviations and `flag,Q`. The position is the camera's: the drone has already added the
// antenna offsets N, E and V, which only PPK programs need.
MrkExposure ParseMrkRow(TextReader& reader, const Path& path) {
  MrkExposure exposure{&path, reader.ReadNumber<int>("sequence number")};
  std::vector<std::string> fields;
  while (reader.remaining_field_count() > 0) fields.push_back(reader.ReadUppercaseField("field"));
  const auto get_number = [&](std::string_view tag, ptrdiff_t offset, std::string_view field_name) {
    const ptrdiff_t tag_index = std::ranges::find(fields, tag) - fields.begin();
    if (tag_index == 0 || std::max(tag_index, tag_index + offset) >= std::ssize(fields))
      reader.ThrowError(std::format("missing field: {}", field_name));
    const std::string& field = fields[tag_index + offset];
    const std::optional<double> number = ParseNumber<double>(field);
    if (!number) reader.ThrowInvalidField(field, field_name);
    return *number;
  };
  AcquisitionTags tags;
  const double latitude_deg = get_number("LAT", -1, "latitude");
  const double longitude_deg = get_number("LON", -1, "longitude");
  SetGnssPosition(longitude_deg, latitude_deg, get_number("ELLH", -1, "height"), tags);
  const double flag = get_number("Q", -1, "RTK flag");
  if (flag <= 0 || !tags.gnss) return exposure;
  exposure.gnss = tags.gnss;
  if (flag < kMinCorrectedRtkFlag) return exposure;
  const auto get_stddev_m = [&](ptrdiff_t offset) {
    return kRtkStddevInflation * std::max(0.0, get_number("ELLH", offset, "standard deviation"));
  };
  exposure.gnss->horizontal_stddev_m = std::max(get_stddev_m(1), get_stddev_m(2));
  exposure.gnss->vertical_stddev_m = get_stddev_m(3);
  return exposure;
}

void AppendMrkExposures(const Path& path, std::vector<MrkExposure>& exposures) {
  std::string text = DecodeUnicode(ReadFile(path, TextReader::kMaxUserFileBytes));
  text.erase(text.find_last_not_of('\0') + 1);  // Left by a drone that was switched off early.
  for (TextReader reader(std::move(text), path, " \t,;\"[]"); reader.ReadNextRow();)
    exposures.push_back(ParseMrkRow(reader, path));
}

// Returns 12 for 100_0003_0012.JPG and DJI_20240501120000_0012_V.JPG.
std::optional<int> FindSequenceNumber(const std::string& image_name) {
  constexpr std::string_view kDigitCharacters = "0123456789";
  const std::string stem = Path(image_name).stem().string();
  const size_t end = stem.find_last_of(kDigitCharacters) + 1;
  if (end == 0) return std::nullopt;
  const size_t begin = stem.find_last_not_of(kDigitCharacters, end - 1) + 1;
  return ParseNumber<int>(std::string_view(stem).substr(begin, end - begin));
}

// Returns the east and north offset of the image's own position, or NaN.
Eigen::Vector3d ComputeTagOffsetM(const MrkMatch& match) {
  constexpr double kMetersPerDegree = 111'200;
  const std::optional<GnssPosition>& tag = match.image->second.gnss;
  if (!tag || !match.exposure->gnss) return Eigen::Vector3d::Constant(NAN);
  const Eigen::Vector3d offset_deg = tag->position - match.exposure->gnss->position;
  return kMetersPerDegree * Eigen::Vector3d(std::remainder(offset_deg.x(), 360) *
                                                std::cos(tag->position.y() * M_PI / 180),
                                            offset_deg.y(), 0);
}

// Returns whether the log's name or directory is that of the image's flight.
bool IsSameFlightByName(const MrkMatch& match) {
  const Path image_path = ToLower(match.image->first);
  const Path log_path = ToLower(absolute(*match.exposure->path).lexically_normal().string());
  const std::string log_stem = log_path.stem().string();
  const std::string prefix = log_stem.substr(0, log_stem.find("timestamp"));
  const std::string directory = image_path.parent_path().string();
  return (!prefix.empty() && image_path.filename().string().starts_with(prefix)) ||
         (!directory.empty() && (log_path.parent_path().string().ends_with("/" + directory) ||
                                 prefix == image_path.parent_path().filename().string() + "_"));
}

// Keeps those of several alternative `matches` that the names support, and then the positions.
void KeepBestMatches(std::vector<MrkMatch>& matches) {
  constexpr double kToleranceM = 0.5;  // The sensors of one camera share an exposure.
  if (matches.size() < 2) return;
  if (std::ranges::any_of(matches, IsSameFlightByName))
    std::erase_if(matches, std::not_fn(IsSameFlightByName));
  double min_distance_m = INFINITY;
  for (const MrkMatch& match : matches)
    min_distance_m = std::fmin(min_distance_m, ComputeTagOffsetM(match).norm());
  std::erase_if(matches, [&](const MrkMatch& match) {
    return ComputeTagOffsetM(match).norm() > min_distance_m + kToleranceM;
  });
}

std::vector<MrkMatch> MatchBySequenceNumber(std::span<const MrkExposure> exposures,
                                            const TagsByImageName& images) {
  std::map<int, std::vector<const MrkExposure*>> exposures_by_number;
  for (const MrkExposure& exposure : exposures)
    exposures_by_number[exposure.sequence_number].push_back(&exposure);
  std::map<const MrkExposure*, std::vector<MrkMatch>> matches_by_exposure;
  for (const auto& image : images) {
    std::vector<MrkMatch> matches;
    if (const std::optional<int> number = FindSequenceNumber(image.first)) {
      for (const MrkExposure* exposure : exposures_by_number[*number])
        matches.push_back({&image, exposure});
    }
    KeepBestMatches(matches);
    if (matches.empty()) continue;
    if (matches.size() > 1 && !image.second.gnss) {
      throw Error(
          "{} matches a row of both {} and {}; keep each flight's images and .MRK file in their "
          "own directory",
          image.first, matches[0].exposure->path->string(), matches[1].exposure->path->string());
    }
    matches_by_exposure[matches[0].exposure].push_back(matches[0]);
  }
  std::vector<MrkMatch> all_matches;
  for (std::vector<MrkMatch>& matches : matches_by_exposure | std::views::values) {
    KeepBestMatches(matches);
    all_matches.append_range(matches);
  }
  return all_matches;
}

std::vector<MrkMatch> MatchByCaptureOrder(std::span<const MrkExposure> exposures,
                                          const TagsByImageName& images) {
  std::vector<MrkMatch> matches;
  for (const auto& image : images) matches.push_back({&image, nullptr});
  std::ranges::stable_sort(matches, {},
                           [](const MrkMatch& match) { return match.image->second.timestamp_s; });
  for (size_t i = 0; i < matches.size(); ++i) matches[i].exposure = &exposures[i];
  return matches;
}

// The tags come from the same receiver as the log, so only a bias may separate them.
void RemoveInconsistentMatches(const Path& path, std::vector<MrkMatch>& matches) {
  constexpr double kMaxResidualM = 25;
  std::vector<Eigen::Vector3d> offsets_m(matches.size());
  std::ranges::transform(matches, offsets_m.begin(), ComputeTagOffsetM);
  const Eigen::Vector3d bias_m = ComputeMedianPoint(offsets_m);
  const size_t removed_count = std::erase_if(matches, [&](const MrkMatch& match) {
    return (ComputeTagOffsetM(match) - bias_m).norm() > kMaxResidualM;
  });
  if (removed_count > matches.size()) {
    throw Error(
        "{}: {} of {} positions are over {} m from those in the images with the same sequence "
        "numbers; it belongs to another flight, or the images were renumbered",
        path.string(), removed_count, offsets_m.size(), kMaxResidualM);
  }
}

}  // namespace

bool IsDjiMrkPath(const Path& path) { return HasMrkExtension(path) || is_directory(path); }

GeolocationFile ReadDjiMrkFiles(const Path& path, const TagsByImageName& tags_by_image_name,
                                Progress& progress) {
  const std::vector<Path> paths = ListMrkFiles(path);
  std::vector<MrkExposure> exposures;
  for (const Path& file_path : paths) AppendMrkExposures(file_path, exposures);
  if (exposures.empty()) throw Error("{} has no data rows", path.string());
  std::vector<MrkMatch> matches = MatchBySequenceNumber(exposures, tags_by_image_name);
  if (paths.size() == 1 && exposures.size() == tags_by_image_name.size() &&
      matches.size() < exposures.size()) {
    progress.LogInfo(std::format(
        "{}: its sequence numbers are not those of the images, so its {} rows are assigned in "
        "capture order",
        path.string(), exposures.size()));
    matches = MatchByCaptureOrder(exposures, tags_by_image_name);
  }
  if (matches.empty()) {
    throw Error("{}: no image's name ends in one of its sequence numbers, such as {:04}",
                path.string(), exposures[0].sequence_number);
  }
  RemoveInconsistentMatches(path, matches);
  GeolocationFile file{
      .declaration = {.source_name = path.string(),
                      .crs = CrsDeclaration{"EPSG:4979", path.string()}},
      .unknown_row_count = exposures.size() - std::min(exposures.size(), matches.size())};
  for (const MrkMatch& match : matches) {
    if (match.exposure->gnss) file.rows[match.image->first] = {*match.exposure->gnss};
  }
  if (file.rows.empty()) throw Error("{}: no image's row has a GNSS fix", path.string());
  std::vector<std::string> unmatched_names;
  for (const std::string& name : tags_by_image_name | std::views::keys) {
    if (!file.rows.contains(name)) unmatched_names.push_back(name);
  }
  if (!unmatched_names.empty()) {
    progress.LogWarning(
        std::format("{} has no position for {}", path.string(), SummarizeNames(unmatched_names)));
  }
  return file;
}

}  // namespace relievo
