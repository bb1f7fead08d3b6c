#include "pipeline/stages/stages.h"

namespace relievo {

std::span<const StageDefinition> GetStageGraph() {
  static const std::array<StageDefinition, kStageNames.size()> graph = {
      DefineRadiometryStage(), DefineFeaturesStage(),    DefineMatchingStage(),
      DefineMappingStage(),    DefineGravityStage(),     DefineGeoreferenceStage(),
      DefineCamerasStage(),    DefineUndistortStage(),   DefineViewSelectionStage(),
      DefineDepthStage(),      DefineDepthFilterStage(), DefineDepthExportStage(),
      DefineBandsStage(),      DefineCloudStage(),       DefineMeshStage(),
      DefineTextureStage(),    DefineMapTilesStage(),    DefineMapsStage(),
      DefineOrthophotoStage(), DefineReportStage(),
  };
  return graph;
}

}  // namespace relievo
