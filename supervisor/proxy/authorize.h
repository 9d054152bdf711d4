#pragma once

#include "supervisor/proxy/own_rules.h"
#include "supervisor/proxy/request_target.h"
#include "supervisor/proxy/rules.h"

namespace proofbox::supervisor {

struct Permit {
  std::string rule;
  std::string credential;
  policy::Protocol protocol{};
  std::string field;  // the rule's, as in spec.egress[0]
};

// It allows only what both the policy and the Sandbox's own rules do, with a credential only if both name it.
// Without an address, it judges as if every rule permitted the one that the name will resolve to.
OrRefusal<Permit> AuthorizeRequest(const Rules& rules, const OwnRules& own, const RequestTarget& asked,
                                   const std::optional<IpAddress>& address);

// The ports on which a connection to the host may be opened. It is refused if there is none.
OrRefusal<std::set<std::uint16_t>> AuthorizeLookup(const Rules& rules, const OwnRules& own, const policy::Host& host);

// For a client that sent something else than its rule's protocol. `needed` would pass it.
wire::Refusal WrongProtocol(const Permit& permit, policy::Protocol needed);

}  // namespace proofbox::supervisor
