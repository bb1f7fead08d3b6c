#pragma once

#include <format>
#include <stdexcept>

#include "relievo/core/format.h"

namespace relievo {

// Invalid input or a failed operation. The message is shown to the user, so it names the file or
// parameter, the value and the violated rule.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(std::format_string<Args...> format, Args&&... args)
      : std::runtime_error(FormatArguments(format.get(), std::make_format_args(args...))) {}
};

}  // namespace relievo
