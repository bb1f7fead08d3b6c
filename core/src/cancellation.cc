#include "relievo/core/cancellation.h"

#include <utility>

namespace relievo {
namespace {

thread_local const std::stop_token* current_stop_token = nullptr;

}  // namespace

CancellationScope::CancellationScope(std::stop_token stop_token)
    : stop_token_(std::move(stop_token)),
      outer_stop_token_(std::exchange(current_stop_token, &stop_token_)) {}

CancellationScope::~CancellationScope() { current_stop_token = outer_stop_token_; }

std::stop_token GetCurrentStopToken() {
  return current_stop_token != nullptr ? *current_stop_token : std::stop_token();
}

void ThrowIfCancelled() {
  if (current_stop_token != nullptr && current_stop_token->stop_requested()) throw Cancelled();
}

}  // namespace relievo
