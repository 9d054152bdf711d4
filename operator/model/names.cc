#include "operator/model/names.h"

#include <algorithm>

#include "lib/base/crypto.h"

namespace proofbox {

std::string ShortName(std::string_view name) {
  constexpr std::size_t kLength = 40;
  if (name.size() < kLength && name.find('.') == std::string_view::npos) return std::string(name);
  std::string shortened(name.substr(0, kLength / 2));
  std::ranges::replace(shortened, '.', '-');
  return Cat(shortened, "-", Digest({name})).substr(0, kLength);
}

ObjectKey SupervisorKey(const ObjectKey& policy) {
  return {policy.ns, Cat(kReservedPrefix, "supervisor-", ShortName(policy.name))};
}

ObjectKey SandboxNetworkPolicyKey(const ObjectKey& policy) {
  return {policy.ns, Cat(kReservedPrefix, "sandbox-", ShortName(policy.name))};
}

ObjectKey IngressNetworkPolicyKey(const ObjectKey& policy) {
  return {policy.ns, Cat(kReservedPrefix, "ingress-", ShortName(policy.name))};
}

ObjectKey GuardSecretKey(const ObjectKey& policy, const std::string& key_id) {
  return {policy.ns, Cat(kReservedPrefix, "guard-", ShortName(policy.name), "-key-", key_id)};
}

ObjectKey InboundSecretKey(const ObjectKey& policy, const std::string& key_id) {
  return {policy.ns, Cat(kReservedPrefix, "inbound-", ShortName(policy.name), "-key-", key_id)};
}

ObjectKey GatewayNetworkPolicyKey(const ObjectKey& policy) {
  return {policy.ns, Cat(kReservedPrefix, "gateway-", ShortName(policy.name))};
}

std::string SandboxPodName(const ObjectKey& policy, std::string_view unique) {
  return Cat("sandbox-", ShortName(policy.name), "-", Digest({unique}).substr(0, 12));
}

std::string ServiceNameOf(const std::string& sandbox) {
  const bool fits = sandbox.size() <= 63 && sandbox.find('.') == std::string::npos && sandbox.front() >= 'a' &&
                    !sandbox.starts_with(kReservedPrefix);
  return fits ? sandbox : "sandbox-" + ShortName(sandbox);
}

std::string ArchivePrefix(const kube::Resource& kind, const ObjectKey& owner) {
  return Cat(owner.ns, ".", Digest({kind.kind, owner.name}).substr(0, 16), ".");
}

std::string PrefixOfPod(const ObjectKey& sandbox, std::string_view pod_uid) {
  return Cat(ArchivePrefix(kSandboxes, sandbox), pod_uid, ".");
}

StringMap RoleLabels(const char* role, const ObjectKey& policy) {
  return {{label::kRole, role}, {label::kPolicy, ShortName(policy.name)}};
}

}  // namespace proofbox
