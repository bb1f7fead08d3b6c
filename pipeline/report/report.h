#pragma once

#include <vector>

#include "pipeline/runtime/output_directory.h"
#include "relievo/core/surface.h"

// report.json and report.html. docs/report-schema.md describes the JSON.
namespace relievo {

struct MultispectralInput;
struct RunContext;
class RunLog;

// Returns a copy of `model` with few enough faces and texels to embed in report.html.
TexturedModel CreateModelPreview(const TexturedModel& model);

// Returns report.json and report.html for the stages that have run. The maps must already be in
// the output directory, and `context` must outlive the artifacts. Sets the summary's findings.
std::vector<Artifact> CreateReportArtifacts(RunContext& context);

// Writes report.json for the `bands` command. `private_directories` are removed from the paths in
// its messages, in order, so a subdirectory must precede its parent.
void WriteBandsReport(const MultispectralInput& input, const RunLog& log,
                      const std::vector<Path>& private_directories,
                      OutputDirectory& output_directory);

}  // namespace relievo
