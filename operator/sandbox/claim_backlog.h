#pragma once

#include <mutex>

#include "lib/base/clock.h"

namespace proofbox {

// Tells work that can wait, such as a refill, whether Sandboxes are queueing for the API server. Safe from any thread.
class ClaimBacklog {
 public:
  // How long after a burst the next may still be part of it, and so when to ask again.
  static constexpr Duration kLull = 100ms;

  // Counts one Sandbox's reconcile while it exists.
  class Work {
   public:
    explicit Work(ClaimBacklog& backlog);
    ~Work();
    Work(const Work&) = delete;
    Work& operator=(const Work&) = delete;

   private:
    ClaimBacklog& backlog_;
  };

  // False again once the burst has lasted so long that it is the steady load.
  bool IsInBurst() const;

 private:
  mutable std::mutex mutex_;
  int at_work_ = 0;
  Instant began_, eased_;
};

}  // namespace proofbox
