#include "operator/verdict/foreign_policy.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/base/selector.h"
#include "operator/verdict/calico_selector.h"

namespace proofbox {
namespace {

using Rules = std::vector<ForeignRule>;

constexpr double kFirst = std::numeric_limits<double>::lowest(), kLast = std::numeric_limits<double>::max();

Truth TruthOf(bool holds) { return holds ? Truth::kTrue : Truth::kFalse; }

// `destination` is what the rule says of where packets go, and `cidrs` the ranges in it.
void ReadDestination(const Json& destination, const std::vector<std::string>& cidrs, bool only_cidrs,
                     ForeignRule& rule) {
  for (const std::string& text : cidrs) {
    const auto range = IpRange::Parse(text);
    if (text.ends_with("/0")) rule.any_destination = true;
    if (range && only_cidrs) rule.networks.push_back(*range);
  }
  if (!rule.any_destination && Dump(destination).find(kGroup) != std::string::npos)
    rule.doubt = "its destination goes by Proofbox's labels, and may be only the pod's supervisor";
}

// AdminNetworkPolicy and ClusterNetworkPolicy.
Rules ReadAdminTier(const Json& spec) {
  // The baseline tier is reached only by pods that no NetworkPolicy selects.
  if (TextAt(spec, "tier") == "Baseline") return {};
  const Json& subject = At(spec, "subject");
  const bool by_pod = subject.contains("pods");
  const Selector namespaces(At(subject, by_pod ? "pods.namespaceSelector" : "namespaces"));
  const PodMatcher selects = [namespaces, pods = Selector(At(subject, "pods.podSelector")),
                              known = by_pod || subject.contains("namespaces")](const PodIdentity& pod) {
    if (!pods.Matches(pod.labels)) return Truth::kFalse;
    return known && pod.namespace_labels ? TruthOf(namespaces.Matches(*pod.namespace_labels)) : Truth::kUnknown;
  };
  Rules rules;
  for (const Json& written : ListAt(spec, "egress")) {
    const std::string action = TextAt(written, "action");
    ForeignRule rule{selects, action != "Deny" && action != "Pass", static_cast<double>(IntegerAt(spec, "priority"))};
    rule.before_other_families = action == "Deny";
    if (rule.allows && action != "Allow" && action != "Accept")
      rule.doubt = Cat("its action ", Quote(action), " is unknown");
    rule.any_port = ListAt(written, "ports").empty() && ListAt(written, "protocols").empty();
    std::vector<std::string> cidrs;
    bool only_cidrs = true;
    for (const Json& peer : ListAt(written, "to")) {
      std::ranges::move(StringsAt(peer, "networks"), std::back_inserter(cidrs));
      only_cidrs = only_cidrs && peer.contains("networks");
    }
    ReadDestination(At(written, "to"), cidrs, only_cidrs, rule);
    rules.push_back(std::move(rule));
  }
  return rules;
}

PodMatcher ReadCalicoSubject(const Json& spec) {
  return
      [pods = CalicoSelector(TextAt(spec, "selector")), namespaces = CalicoSelector(TextAt(spec, "namespaceSelector")),
       accounts = CalicoSelector(TextAt(spec, "serviceAccountSelector"))](const PodIdentity& pod) {
        constexpr const char* kName = "projectcalico.org/name";
        KnownLabels of_namespace{pod.namespace_labels.value_or(StringMap())};
        of_namespace.labels[kName] = pod.ns;
        if (!pod.namespace_labels) of_namespace.unseen_prefixes = {""};
        // Calico gives a pod its namespace's and its service account's labels too, under these prefixes.
        KnownLabels of_pod{pod.labels, {"pcsa.", kName}};
        of_pod.labels.insert({{"projectcalico.org/namespace", pod.ns},
                              {"projectcalico.org/orchestrator", "k8s"},
                              {"projectcalico.org/serviceaccount", pod.service_account}});
        for (const auto& [key, value] : of_namespace.labels) of_pod.labels["pcns." + key] = value;
        if (!pod.namespace_labels) of_pod.unseen_prefixes.emplace_back("pcns.");
        return Both(Both(pods.Matches(of_pod), namespaces.Matches(of_namespace)),
                    accounts.Matches({{{kName, pod.service_account}}, {""}}));
      };
}

Rules ReadCalico(const Json& spec) {
  const auto types = StringsAt(spec, "types");
  const bool of_hosts = IsTrueAt(spec, "doNotTrack") || IsTrueAt(spec, "preDNAT");
  if (of_hosts || (!types.empty() && std::ranges::count(types, "Egress") == 0)) return {};
  const std::string tier = TextAt(spec, "tier");
  const bool beside_network_policies = tier.empty() || tier == "default";
  const double order = At(spec, "order").is_number() ? At(spec, "order").get<double>() : kLast;
  const PodMatcher selects = ReadCalicoSubject(spec);
  Rules rules;
  for (const Json& written : ListAt(spec, "egress")) {
    const std::string action = TextAt(written, "action");
    // In the NetworkPolicies' own tier, Pass skips the drop at its end, and reaches a profile that allows everything.
    if (action == "Log" || (action == "Pass" && !beside_network_policies)) continue;
    ForeignRule rule{selects, action != "Deny", beside_network_policies ? order : kFirst};
    Json destination = At(written, "destination").is_object() ? At(written, "destination") : Json::object();
    rule.any_port = destination.erase("ports") + destination.erase("notPorts") == 0 && !written.contains("protocol");
    rule.any_destination = destination.empty();
    ReadDestination(destination, StringsAt(destination, "nets"), destination.size() == 1, rule);
    if (!At(written, "source").empty()) rule.doubt = "its rule holds only for some sources";
    if (!beside_network_policies) rule.doubt = Cat("its tier, ", Quote(tier), ", may come after the NetworkPolicies'");
    rules.push_back(std::move(rule));
  }
  return rules;
}

// Cilium's selectors name a label's source before a colon, and see a few labels that the pod does not have.
PodMatcher ReadCiliumSubject(const Json& selector) {
  const auto plain = [](const std::string& key) {
    return key.starts_with("k8s:") || key.starts_with("any:") ? key.substr(4) : key;
  };
  constexpr const char* kClusterLabel = "io.cilium.k8s.policy.cluster";
  bool names_cluster = false;
  Json expressions = Json::array();
  const auto add = [&](Json expression) {
    expression["key"] = plain(TextAt(expression, "key"));
    names_cluster = names_cluster || expression["key"] == kClusterLabel;
    if (expression["key"] != kClusterLabel) expressions.push_back(std::move(expression));
  };
  for (const auto& [key, value] : StringMapAt(selector, "matchLabels"))
    add({{"key", key}, {"operator", "In"}, {"values", Json::array({value})}});
  for (const Json& expression : ListAt(selector, "matchExpressions")) {
    if (expression.is_object()) add(expression);
  }
  const std::string namespace_prefix = "io.cilium.k8s.namespace.labels.";
  const bool names_namespace = Dump(expressions).find(namespace_prefix) != std::string::npos;
  return [=, pods = Selector(Json{{"matchExpressions", expressions}})](const PodIdentity& pod) {
    if (names_namespace && !pod.namespace_labels) return Truth::kUnknown;
    StringMap labels = pod.labels;
    labels["io.kubernetes.pod.namespace"] = pod.ns;
    labels["io.cilium.k8s.policy.serviceaccount"] = pod.service_account;
    for (const auto& [key, value] : pod.namespace_labels.value_or(StringMap())) labels[namespace_prefix + key] = value;
    return Both(TruthOf(pods.Matches(labels)), names_cluster ? Truth::kUnknown : Truth::kTrue);
  };
}

// An empty rule is the usual way to turn on default-deny. The entity `none` never exists, and `toRequires` only
// narrows other rules.
bool MatchesNothing(Json cilium_rule) {
  if (!cilium_rule.is_object()) return true;
  const bool to_none = StringsAt(cilium_rule, "toEntities") == std::vector<std::string>{"none"};
  if (to_none) cilium_rule.erase("toEntities");
  if (to_none || !ListAt(cilium_rule, "toRequires").empty()) {
    for (const char* narrowing : {"toRequires", "toPorts", "icmps"}) cilium_rule.erase(narrowing);
  }
  return std::ranges::all_of(cilium_rule, &Json::empty);
}

void ReadCilium(const Json& spec, Rules& rules) {
  if (!At(spec, "endpointSelector").is_object()) return;  // it is for nodes
  const PodMatcher selects = ReadCiliumSubject(At(spec, "endpointSelector"));
  for (const bool allows : {false, true}) {
    for (Json written : ListAt(spec, allows ? "egress" : "egressDeny")) {
      if (MatchesNothing(written)) continue;
      ForeignRule rule{selects, allows, allows ? 0 : kFirst};
      rule.any_port = written.erase("toPorts") + written.erase("icmps") == 0;
      const auto entities = StringsAt(written, "toEntities");
      rule.any_destination =
          written.empty() || std::ranges::count(entities, "all") + std::ranges::count(entities, "world") > 0;
      ReadDestination(written, StringsAt(written, "toCIDR"), written.size() == 1, rule);
      rules.push_back(std::move(rule));
    }
  }
}

}  // namespace

ForeignPolicy ReadForeignPolicy(const ForeignKind& kind, const Json& object) {
  ForeignPolicy policy{ReadMeta(object), &kind};
  const Json& spec = At(object, "spec");
  switch (kind.family) {
    case PolicyFamily::kAdminTier:
      policy.rules = ReadAdminTier(spec);
      break;
    case PolicyFamily::kCalico:
      policy.rules = ReadCalico(spec);
      break;
    case PolicyFamily::kCilium:
      ReadCilium(spec, policy.rules);
      for (const Json& each : ListAt(object, "specs")) ReadCilium(each, policy.rules);
  }
  return policy;
}

}  // namespace proofbox
