#include "python/bindings/module.h"
#include "relievo/pipeline/check.h"
#include "relievo/pipeline/demo.h"
#include "relievo/pipeline/export.h"
#include "relievo/pipeline/json_progress.h"
#include "relievo/pipeline/measure.h"

namespace relievo {

void DefineJobBindings(nb::module_& module) {
  module.def("reconstruct", [](const Call& call, const Path& input_path, const Path& output_path) {
    return call.Run([&](const StageCall& stage) {
      return FormatSummaryEvent(Reconstruct(input_path, output_path, call.options, stage.progress));
    });
  });
  module.def("run_demo", [](const Call& call, const Path& output_path) {
    return call.Run([&](const StageCall& stage) {
      return FormatSummaryEvent(RunDemo(output_path, call.options, stage.progress));
    });
  });
  module.def("check", [](const Call& call, const Path& input_path) {
    return call.Run([&](const StageCall&) {
      return FormatPreflightJson(RunPreflightCheck(input_path, call.options));
    });
  });
  module.def(
      "export",
      [](const Call& call, const Path& output_path, const Path& destination,
         const std::optional<Path>& image_directory, const std::optional<Path>& mask_directory) {
        call.Run([&](const StageCall& stage) {
          Export(output_path, call.export_format.value(), destination,
                 {image_directory, mask_directory, call.options.memory_bytes, call.options.device},
                 stage.progress);
        });
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  // `geometry_text` applies without a `geometry_path`. `base` is a keyword, a height or a path.
  module.def(
      "measure",
      [](const Call& call, const Path& output_path, bool is_volume,
         const std::optional<Path>& geometry_path, const std::string& geometry_text,
         const std::optional<Path>& base, std::optional<double> spacing_m) {
        return call.Run([&](const StageCall& stage) {
          return Measure(output_path,
                         is_volume ? MeasurementKind::kVolume : MeasurementKind::kProfile,
                         geometry_path ? ReadGeoJsonSource(*geometry_path)
                                       : GeoJsonSource{geometry_text, "geometry"},
                         {base, spacing_m}, stage.progress);
        });
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(),
      nb::arg().none());
  module.def("stack_bands", [](const Call& call, const Path& input_path, const Path& output_path) {
    return call.Run([&](const StageCall& stage) {
      return StackBands(input_path, output_path,
                        {call.options.panel_albedos, call.options.memory_bytes}, stage.progress);
    });
  });
}

}  // namespace relievo
