#pragma once

#include "lib/io/stream.h"

namespace proofbox::wire {

// How to reach one pod's guard; see lib/wire/inbound.h.
struct GuardAddress {
  std::string ip, key;

  bool operator==(const GuardAddress&) const = default;
};

inline constexpr Duration kTimeToDialGuard = 3s;

// On a new connection to a guard's inbound port. It calls back once the guard has accepted the target, or with why not.
void AskGuardFor(const io::StreamPtr& guard, const std::string& key, const std::string& target,
                 const std::function<void(const Result<>&)>& done);

}  // namespace proofbox::wire
