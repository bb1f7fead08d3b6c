#pragma once

#include "relievo/core/error.h"

namespace relievo {

// A failure specific to a GPU. The same call may succeed on the CPU backend.
class GpuError : public Error {
 public:
  using Error::Error;
};

}  // namespace relievo
