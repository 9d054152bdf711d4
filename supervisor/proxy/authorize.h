#pragma once

#include "supervisor/proxy/request_target.h"
#include "supervisor/proxy/rules.h"

namespace proofbox::supervisor {

struct Permit {
  std::string rule;
  std::string credential;
  bool inspected = false;
};

// Without an address, it judges as if every rule permitted the one that the name will resolve to.
OrRefusal<Permit> AuthorizeRequest(const Rules& rules, const RequestTarget& asked,
                                   const std::optional<IpAddress>& address);

}  // namespace proofbox::supervisor
