#include "lib/kube/watchdog.h"

namespace proofbox::kube {

Watchdog::Watchdog(Instant deadline, std::function<void()> on_expiry)
    : deadline_(deadline), thread_([this, on_expiry = std::move(on_expiry)](const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        while (!stop.stop_requested()) {
          const Instant awaited = deadline_;
          if (SteadyTime() >= awaited) return on_expiry();
          moved_.wait_until(lock, stop, awaited, [&] { return deadline_ != awaited; });
        }
      }) {}

void Watchdog::Move(Instant deadline) {
  const std::scoped_lock lock(mutex_);
  deadline_ = deadline;
  moved_.notify_one();
}

}  // namespace proofbox::kube
