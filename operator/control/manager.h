#pragma once

#include <thread>

#include "operator/control/controllers.h"

namespace proofbox {

// The leader's threads. It is made only once the lease is held, so it starts from lists that include everything that
// the last leader wrote. Its end waits for every write.
class Manager {
 public:
  Manager(const kube::Client& client, const Settings& settings, const RootKey& key, Metrics& metrics);
  ~Manager();

 private:
  void RunControllers(const std::stop_token& stop);

  // Waits while Sandboxes are being worked on, for a bounded time. Refill and events would slow a burst of claims.
  void GiveWayToClaims(const std::stop_token& stop) const;
  // The work lasts until the result is dropped.
  std::shared_ptr<void> NoteClaimWork();

  Controllers controllers_;
  std::atomic<int> claims_at_work_ = 0;
  std::atomic<Instant> last_claim_work_{};
  std::vector<std::jthread> threads_;
};

}  // namespace proofbox
