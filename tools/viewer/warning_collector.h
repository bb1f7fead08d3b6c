#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "relievo/core/progress.h"

namespace relievo {

// Keeps the warnings of one request for the page.
class WarningCollector final : public Progress {
 public:
  void LogWarning(std::string_view message) override {
    const std::scoped_lock lock(mutex_);
    warnings.emplace_back(message);
  }

  std::vector<std::string> warnings;

 private:
  std::mutex mutex_;
};

}  // namespace relievo
