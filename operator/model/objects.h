#pragma once

#include <memory>
#include <set>
#include <string>

#include "lib/api/isolation.h"
#include "lib/api/resources.h"
#include "lib/kube/selector.h"

// What the operator keeps of the other kinds that it watches.
namespace proofbox {

// A kind that the operator renders for a policy.
struct Rendered {
  ObjectMeta meta;
  std::string policy_name;  // empty if it is somebody else's
  std::string content;      // JSON, without what the server adds
};

struct Service : Rendered {
  std::string cluster_ip;
};

struct NetworkPolicy : Rendered {
  std::string spec;  // JSON, with empty rule lists left out as the server leaves them out
  kube::Selector pods;
  bool allows_egress = false;
};
using NetworkPolicyPtr = std::shared_ptr<const NetworkPolicy>;

struct RuntimeClass {
  ObjectMeta meta;
  std::string handler;
};

struct StoredPolicy : SandboxPolicy {
  std::set<Isolation> isolation;
};

Rendered ReadRendered(const Json& object);
Service ReadService(const Json& object);
NetworkPolicy ReadNetworkPolicy(const Json& object);
RuntimeClass ReadRuntimeClass(const Json& object);

// These repeat admission, so that a bypassed webhook grants nothing.
Sandbox ReviewSandbox(const Json& object);
SandboxPool ReviewPool(const Json& object);
StoredPolicy ReviewPolicy(const Json& object);

}  // namespace proofbox
