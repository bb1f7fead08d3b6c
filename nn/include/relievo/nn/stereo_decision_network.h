#pragma once

#include <cstddef>
#include <span>

#include "relievo/core/decision_network.h"

namespace relievo {

// Parses little-endian float32 arrays in PyTorch's layout, each weight followed by its bias: five
// 3x3 convolutions 2-48-48-48-48-48 with the semantics of `Network`, then dense layers 96-64-32-1
// whose input is the left descriptor, then the right one. Throws if `bytes` has another size.
DecisionNetwork ParseStereoDecisionNetwork(std::span<const std::byte> bytes);

// Returns the network used by `--cost learned-accurate`.
const DecisionNetwork& GetStereoDecisionNetwork();

}  // namespace relievo
