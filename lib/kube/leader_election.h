#pragma once

#include <stop_token>
#include <string>

#include "lib/kube/client.h"

namespace proofbox::kube {

// Competes for a Lease. Expiry is timed on the local clock from when a change was last seen, so the
// candidates' clocks need not agree. For one thread.
class LeaderElection {
 public:
  static constexpr Duration kLeaseDuration = 15s;
  static constexpr Duration kRenewDeadline = 10s;
  static constexpr Duration kRetryPeriod = 2s;

  LeaderElection(const Client& client, ObjectKey lease, std::string identity)
      : client_(client), lease_(std::move(lease)), identity_(std::move(identity)) {}

  // One attempt to take or renew the lease. Gives the time until which this candidate may act, which is well
  // before another could take over, and has passed if it does not lead.
  Instant Step(Instant now);

  // Lets another take over at once. Call it only when this one has stopped acting.
  void Release();

 private:
  ApiResult<bool> TryToHold(Instant now);

  const Client& client_;
  const ObjectKey lease_;
  const std::string identity_;
  std::uint64_t seen_version_ = 0;
  Instant seen_at_;
  Instant act_until_;
};

}  // namespace proofbox::kube
