#include "relievo/sfm/solver_logging.h"

#include <glog/logging.h>

namespace relievo {

void SilenceSolverLogging() { FLAGS_minloglevel = google::GLOG_FATAL; }

}  // namespace relievo
