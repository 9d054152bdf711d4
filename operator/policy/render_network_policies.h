#pragma once

#include <string>

#include "lib/kube/client.h"
#include "operator/settings.h"

namespace proofbox {

// Closes both directions for every sandbox pod of a namespace. It has no owner, so that nothing collects it.
Json RenderDenyAll(const std::string& ns);

// Lets a policy's sandboxes reach its supervisor, and nothing else.
Json RenderSandboxNetworkPolicy(const ObjectKey& policy);
Json RenderIngressNetworkPolicy(const ObjectKey& policy, const Json& rules);

// All that a supervisor needs, so that it works under a namespace's own default-deny.
Json RenderSupervisorNetworkPolicy(const ObjectKey& policy, const std::string& operator_ns, bool has_egress);

// An empty object of a policy's, marked so that the operator watches it and knows whose it is.
Json NewPolicyObject(const kube::Resource& resource, const ObjectKey& key, const ObjectKey& policy);

// Lets the gateway reach the policy's guards. It has no rules if the chart has no gateway.
Json RenderGatewayNetworkPolicy(const ObjectKey& policy, const Settings& settings);

}  // namespace proofbox
