#pragma once

#include "pipeline/runtime/stage.h"

namespace relievo {

// Returns the stages of a reconstruction, indexed by `StageId`.
std::span<const StageDefinition> GetStageGraph();

StageDefinition DefineRadiometryStage();
StageDefinition DefineFeaturesStage();
StageDefinition DefineMatchingStage();
StageDefinition DefineMappingStage();
StageDefinition DefineGravityStage();
StageDefinition DefineGeoreferenceStage();
StageDefinition DefineCamerasStage();
StageDefinition DefineUndistortStage();
StageDefinition DefineViewSelectionStage();
StageDefinition DefineDepthStage();
StageDefinition DefineDepthFilterStage();
StageDefinition DefineDepthExportStage();
StageDefinition DefineBandsStage();
StageDefinition DefineCloudStage();
StageDefinition DefineMeshStage();
StageDefinition DefineTextureStage();
StageDefinition DefineMapTilesStage();
StageDefinition DefineMapsStage();
StageDefinition DefineOrthophotoStage();
StageDefinition DefineReportStage();

}  // namespace relievo
