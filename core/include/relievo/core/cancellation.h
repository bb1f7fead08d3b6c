#pragma once

#include <exception>
#include <stop_token>

namespace relievo {

// Not an `Error`, so that code which skips a failed image does not catch it.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "the operation was cancelled"; }
};

// While it exists, the library functions that this thread calls throw `Cancelled` soon after a stop
// is requested on `stop_token`. Parallel loops pass the token to their threads.
class CancellationScope {
 public:
  explicit CancellationScope(std::stop_token stop_token);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  std::stop_token stop_token_;
  const std::stop_token* outer_stop_token_;
};

// Returns the token of this thread's innermost scope, or an empty token if there is none.
std::stop_token GetCurrentStopToken();

void ThrowIfCancelled();

}  // namespace relievo
