#pragma once

#include <string>
#include <string_view>

#include "lib/kube/proofbox_resources.h"

namespace proofbox {

inline constexpr const char* kDenyAllName = "proofbox-deny-all";

// A name of any length as at most 40 characters that suit a label or part of a Service's name. Short plain
// names stay as they are, and no two names give the same result.
std::string ShortName(std::string_view name);

// These take a policy's key. The supervisor's Deployment, Service, ConfigMap and NetworkPolicy share a name.
ObjectKey SupervisorKey(const ObjectKey& policy);
ObjectKey SandboxNetworkPolicyKey(const ObjectKey& policy);
ObjectKey IngressNetworkPolicyKey(const ObjectKey& policy);
ObjectKey GatewayNetworkPolicyKey(const ObjectKey& policy);

// These hold the part of their keys that its guards share: for the supervisor, and for the gateway.
ObjectKey GuardSecretKey(const ObjectKey& policy, const std::string& key_id);
ObjectKey InboundSecretKey(const ObjectKey& policy, const std::string& key_id);

// One prefix a policy, since some network plugins group pods by it.
std::string SandboxPodName(const ObjectKey& policy, std::string_view unique);

// A Sandbox's own name, where a Service can have it.
std::string ServiceNameOf(const std::string& sandbox);

// An archive's name starts with its owner's namespace and a digest of its kind and name, which a restore from backup
// keeps. Others may come to share it.
std::string ArchivePrefix(const kube::Resource& kind, const ObjectKey& owner);
// Those of a Sandbox go on with the UID of the pod that they came from, as does the store's record of that pod.
std::string PrefixOfPod(const ObjectKey& sandbox, std::string_view pod_uid);

// The labels that select a policy's pods of one role.
StringMap RoleLabels(const char* role, const ObjectKey& policy);

}  // namespace proofbox
