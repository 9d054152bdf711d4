#pragma once

#include "supervisor/proxy/ask.h"
#include "supervisor/proxy/rules.h"

namespace proofbox::supervisor {

struct Permit {
  std::string rule;
  std::string credential;
  bool inspected = false;
};

// Without an address, it judges as if every rule permitted the one that the name will resolve to.
OrRefusal<Permit> Judge(const Rules& rules, const Ask& ask, const std::optional<IpAddress>& address);

}  // namespace proofbox::supervisor
