#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "lib/base/clock.h"

namespace proofbox::kube {

// Calls back from a thread of its own if a deadline passes, however stuck the thread that set it is.
class Watchdog {
 public:
  Watchdog(Instant deadline, std::function<void()> on_expiry);

  void Move(Instant deadline);

 private:
  std::mutex mutex_;
  std::condition_variable_any moved_;
  Instant deadline_;
  std::jthread thread_;
};

}  // namespace proofbox::kube
