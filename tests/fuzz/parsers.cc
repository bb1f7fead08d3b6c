// The libFuzzer entry point for Relievo's own parsers. The first input byte selects the parser.
#include <unistd.h>

#include <algorithm>
#include <format>

#include "io/images/heif_boxes.h"
#include "io/metadata/band_tags.h"
#include "io/metadata/drone_tags.h"
#include "relievo/core/error.h"
#include "relievo/io/calibration.h"
#include "relievo/io/colmap.h"
#include "relievo/io/control_list.h"
#include "relievo/io/dji_mrk.h"
#include "relievo/io/dji_srt.h"
#include "relievo/io/gpmf.h"
#include "relievo/io/mesh_import.h"
#include "relievo/io/models.h"
#include "relievo/io/pfm.h"
#include "relievo/io/ply.h"
#include "relievo/io/quantized_cloud.h"
#include "relievo/io/rig_config.h"
#include "relievo/io/survey_files.h"

namespace relievo {
namespace {

void RunParser(int selector, std::string_view bytes, const Path& directory) {
  const Path input_path = directory / "input";
  const ImageSizeMap image_sizes = {{"a.jpg", {640, 480}}, {"sub/b 1.JPG", {480, 640}}};
  Progress progress;
  std::vector<Marker> markers;
  WriteFile(input_path, bytes);
  switch (selector) {
    case 'g':
      return static_cast<void>(ReadControlList(input_path, image_sizes, progress));
    case 'K':
      return static_cast<void>(
          ReadDjiMrkFiles(input_path, {{"DJI_0001.JPG", {}}, {"DJI_0002.JPG", {}}}, progress));
    case 'o':
      return static_cast<void>(ReadGeolocationFile(input_path, image_sizes, progress));
    case 's':
      return static_cast<void>(ReadScaleBars(input_path, image_sizes, markers, progress));
    case 'k':
      return static_cast<void>(ReadStereoCalibration(input_path));
    case 'r':
      return static_cast<void>(ReadRigConfigs(input_path));
    case 'd':
      return static_cast<void>(ReadDjiSrt(input_path));
    case 'm':
      return static_cast<void>(ParseGpmfPayload(bytes, 0, 1));
    case 'h': {
      std::string heif_bytes(bytes);
      return static_cast<void>(RemoveToneMapReferences(heif_bytes));
    }
    case 'L':
      return OpenLasCloud(input_path).for_each_batch([](std::span<const QuantizedPoint>) {});
    case 'G': {
      Placement placement;
      return static_cast<void>(ReadGlb(input_path, placement));
    }
    case 'f':
      return static_cast<void>(ReadPfm(input_path));
    case 'y':
      return static_cast<void>(ImportMesh(input_path));
    case 'w':
      WriteFile(directory / "input.obj", bytes);
      return static_cast<void>(ImportMesh(directory / "input.obj"));
    case 'p':
      PlyReader(input_path).ForEachPoint([](const CloudPoint&) {});
      return PlyReader(input_path, {5, 5, 0}).WriteAsciiCopy(Path(input_path).concat(".text"));
    case 'b':
    case 't': {
      // `bytes` holds the files of a binary or text COLMAP model, joined by `kFileSeparator`.
      constexpr std::string_view kFileSeparator = "NEXTFILE";
      const Path model_directory = directory / std::string(1, static_cast<char>(selector));
      create_directory(model_directory);
      for (const char* name : {"cameras", "images", "points3D", "rigs", "frames"}) {
        const Path path = (model_directory / name).concat(selector == 'b' ? ".bin" : ".txt");
        const std::string_view contents = bytes.substr(0, bytes.find(kFileSeparator));
        bytes.empty() ? static_cast<void>(remove(path)) : WriteFile(path, contents);
        bytes.remove_prefix(std::min(bytes.size(), contents.size() + kFileSeparator.size()));
      }
      return static_cast<void>(ReadColmapModel(model_directory));
    }
    default: {
      ImageTags tags{{selector == 'D' ? "DJI" : selector == 'P' ? "Parrot" : "MicaSense RedEdge"}};
      ReadDroneTags(XmpPacket(bytes), {1280, 960}, 1, tags);
      ReadBandTags(XmpPacket(bytes), {0.001, 100, 2.8, 4800, 16, 266, 10, "v5.1"}, {1280, 960},
                   tags);
    }
  }
}

}  // namespace
}  // namespace relievo

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const relievo::Path directory =
      std::filesystem::temp_directory_path() / std::format("relievo-fuzz-{}", getpid());
  if (size == 0) return 0;
  create_directory(directory);
  try {
    relievo::RunParser(data[0], {reinterpret_cast<const char*>(data) + 1, size - 1}, directory);
  } catch (const relievo::Error&) {
    return 0;  // `Error` is the expected result for invalid input; any other exception is a bug.
  }
  return 0;
}
