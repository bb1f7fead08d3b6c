#pragma once

#include "relievo/core/progress.h"
#include "relievo/io/quantized_cloud.h"

// Compressed LAS 1.4 with RGB. The files depend on neither the thread count nor the memory budget.
namespace relievo {

// Keeps the order of the points.
void WriteLaz(const Path& path, const QuantizedCloud& cloud, size_t memory_budget_bytes,
              Progress& progress);

// Writes a Cloud Optimized Point Cloud 1.0. Its octree is cubic, so this throws unless `cloud` has
// one scale on all axes.
void WriteCopc(const Path& path, const QuantizedCloud& cloud, size_t memory_budget_bytes,
               Progress& progress);

}  // namespace relievo
