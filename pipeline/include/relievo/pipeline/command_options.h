#pragma once

#include <vector>

#include "relievo/pipeline/pair_matching.h"
#include "relievo/pipeline/reconstruct.h"

// The options of whole commands, from which the flags and Python's keyword arguments derive.
namespace relievo {

// The options that `reconstruct`, `check` and `demo` share.
std::vector<OptionDescription> DescribeProcessingOptions(ReconstructOptions& options);
// Known poses, masks, panel albedos, video, georeferencing and maps.
std::vector<OptionDescription> DescribeInputOptions(ReconstructOptions& options);
// The device, the threads and the memory, which apply to every command.
std::vector<OptionDescription> DescribeResourceOptions(ReconstructOptions& options,
                                                       std::optional<int>& thread_count);
OptionDescription DescribePanelOption(PanelAlbedos& albedos);
OptionDescription DescribeShardOption(std::optional<Shard>& shard);
OptionDescription DescribeExportFormatOption(std::optional<Format>& format);

std::vector<OptionDescription> DescribeOptions(StereoOptions& stereo_options);

}  // namespace relievo
