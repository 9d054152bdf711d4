#pragma once

#include <map>

#include "gateway/http/fields.h"

// E2B's network options as a Sandbox's own rules and credentials. They narrow the pool's policy, and never widen it.
namespace proofbox::gateway {

struct NetworkOptions {
  std::optional<bool> allow_internet;
  std::vector<std::string> allow, deny;
  std::map<std::string, StringMap> headers;  // by host
};

// Reads allowOut, denyOut and rules, and leaves the other members to the caller.
NetworkOptions ReadNetworkOptions(Fields& network, std::optional<bool> allow_internet);

struct CredentialValue {
  std::string value;
  std::set<std::string> hosts;
};

// Both throw a Refusal that names what they cannot honour. Null is the whole policy.
Json EgressFor(const NetworkOptions& options, const Json& policy_spec);
// By their names in the policy.
std::map<std::string, CredentialValue> CredentialsFor(const NetworkOptions& options, const Json& policy_spec);

}  // namespace proofbox::gateway
