#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "lib/base/clock.h"

namespace proofbox::kube {

// Sleeps, and gives false if asked to stop.
inline bool Pause(const std::stop_token& stop, Duration time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace proofbox::kube
