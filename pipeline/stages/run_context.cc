#include "pipeline/stages/run_context.h"

#include "pipeline/runtime/run_record.h"

namespace relievo {

void RecordRun(const RunContext& context) {
  WriteRunRecord(context.output_directory.path(),
                 {context.inputs.image_directory, context.options.masks, context.options.depth,
                  context.georeference.frame, ComputeCamerasDigest(context.model)});
}

}  // namespace relievo
