#include "operator/policy/render_network_policies.h"

#include <nlohmann/json.hpp>

#include "lib/api/gateway.h"
#include "lib/base/selector.h"
#include "lib/kube/resources.h"
#include "lib/wire/inbound.h"
#include "lib/wire/ports.h"
#include "operator/model/names.h"

namespace proofbox {
namespace {

Json Tcp(std::uint16_t port) { return {{"protocol", "TCP"}, {"port", port}}; }
Json Udp(std::uint16_t port) { return {{"protocol", "UDP"}, {"port", port}}; }
Json Matching(const StringMap& labels) { return {{"matchLabels", labels}}; }

Json SandboxPorts() {
  return {Tcp(wire::kSupervisorPorts.proxy), Tcp(wire::kSupervisorPorts.guard), Tcp(wire::kSupervisorPorts.allowed),
          Udp(wire::kSupervisorPorts.allowed)};
}

Json PodsOf(const char* role, const ObjectKey& policy) {
  Json peers;
  peers[0]["podSelector"] = Matching(RoleLabels(role, policy));
  return peers;
}

Json PodsOfRelease(const char* role, const std::string& ns) {
  return {{"namespaceSelector", Matching({{kNamespaceNameLabel, ns}})},
          {"podSelector", Matching({{label::kRole, role}})}};
}

// The empty lists are spelled out so that applying this takes away rules that someone added.
Json Isolating(const StringMap& labels) {
  return {{"podSelector", Matching(labels)},
          {"policyTypes", Json::array({"Ingress", "Egress"})},
          {"ingress", Json::array()},
          {"egress", Json::array()}};
}

// The API server leaves these out. An empty selector stays, since it is not the same as none.
Json WithoutEmptyMembers(Json value) {
  if (!value.is_structured()) return value;
  for (auto member = value.begin(); member != value.end();) {
    const bool dropped = value.is_object() && member->empty() && (member->is_array() || member.key() == "matchLabels");
    if (!dropped) *member = WithoutEmptyMembers(*member);
    member = dropped ? value.erase(member) : std::next(member);
  }
  return value;
}

}  // namespace

Json NewPolicyObject(const kube::Resource& resource, const ObjectKey& key, const ObjectKey& policy) {
  Json object = kube::NewObject(resource, key);
  object["metadata"]["labels"][label::kPolicy] = ShortName(policy.name);
  object["metadata"]["annotations"][annotation::kPolicyName] = policy.name;
  return object;
}

Json RenderDenyAll(const std::string& ns) {
  Json object = kube::NewObject(kube::kNetworkPolicies, {ns, kDenyAllName});
  object["spec"] = Isolating({{label::kRole, role::kSandbox}});
  return object;
}

Json RenderSandboxNetworkPolicy(const ObjectKey& policy) {
  Json object = NewPolicyObject(kube::kNetworkPolicies, SandboxNetworkPolicyKey(policy), policy);
  object["spec"] = Isolating(RoleLabels(role::kSandbox, policy));
  object["spec"]["egress"].push_back({{"to", PodsOf(role::kSupervisor, policy)}, {"ports", SandboxPorts()}});
  return object;
}

Json RenderIngressNetworkPolicy(const ObjectKey& policy, const Json& rules) {
  Json object = NewPolicyObject(kube::kNetworkPolicies, IngressNetworkPolicyKey(policy), policy);
  Json stored_form = WithoutEmptyMembers(rules);
  for (Json& rule : stored_form) {
    if (!rule.contains("ports")) continue;
    for (Json& port : rule["ports"]) port.emplace("protocol", "TCP");
  }
  object["spec"] = {{"podSelector", Matching(RoleLabels(role::kSandbox, policy))},
                    {"policyTypes", Json::array({"Ingress"})},
                    {"ingress", stored_form}};
  return object;
}

Json RenderGatewayNetworkPolicy(const ObjectKey& policy, const Settings& settings) {
  Json peers = Json::array({PodsOfRelease(role::kOperator, settings.ns)});
  if (!settings.store_image.empty()) peers.push_back(PodsOfRelease(role::kStore, settings.ns));
  if (IsTrueAt(settings.Values(), "gatewayEnabled")) peers.push_back(PodsOfRelease(role::kGateway, settings.ns));
  const Json rules = Json::array({{{"from", peers}, {"ports", Json::array({Tcp(wire::kInboundPort)})}}});
  Json object = RenderIngressNetworkPolicy(policy, rules);
  object["metadata"]["name"] = GatewayNetworkPolicyKey(policy).name;
  return object;
}

Json RenderSupervisorNetworkPolicy(const ObjectKey& policy, const std::string& operator_ns, bool has_egress) {
  Json object = NewPolicyObject(kube::kNetworkPolicies, SupervisorKey(policy), policy);
  Json& spec = object["spec"] = Isolating(RoleLabels(role::kSupervisor, policy));
  Json& ingress = spec["ingress"];
  // The witness is open to the sandboxes, so that only their own egress policy can explain their failing to reach it.
  // It is closed to all other pods, which could otherwise flood it.
  const auto admit = [&ingress](const Json& peers, Json ports) {
    ports.insert(ports.end(), {Tcp(wire::kSupervisorPorts.witness), Udp(wire::kSupervisorPorts.witness)});
    ingress.push_back({{"from", peers}, {"ports", ports}});
  };
  admit(PodsOf(role::kSandbox, policy), SandboxPorts());
  admit(Json::array({PodsOfRelease(role::kOperator, operator_ns)}), Json::array({Tcp(wire::kSupervisorPorts.link)}));
  // Hosts are names, which a NetworkPolicy cannot express: the supervisor itself decides.
  if (has_egress) spec["egress"].push_back(Json::object());
  return object;
}

}  // namespace proofbox
