#pragma once

namespace relievo {

// Suppresses all non-fatal glog messages, which Ceres writes to stderr for each failed step. This
// is process-wide state: an application may call it at start-up, before it starts threads. The
// library never calls it.
void SilenceSolverLogging();

}  // namespace relievo
