#include "operator/verdict/widening.h"

#include <gtest/gtest.h>

#include "operator/verdict/calico_selector.h"
#include "tests/support/text.h"
#include "tests/support/yaml.h"

namespace proofbox {
namespace {

using Written = std::vector<std::pair<std::string, std::string>>;  // kinds and specs

std::optional<EvaluatedCheck> Find(const Written& written, const policy::Waivers& waivers = {}) {
  std::vector<ForeignPolicyPtr> policies;
  for (const auto& [kind, spec] : written) {
    const auto* known =
        std::ranges::find_if(kForeignKinds, [&kind = kind](const ForeignKind& each) { return each.name == kind; });
    const Json object = Yaml(Cat("{metadata: {name: p", policies.size(), "}, spec: ", spec, "}"));
    policies.push_back(std::make_shared<ForeignPolicy>(ReadForeignPolicy(*known, object)));
  }
  const PodIdentity pod{"ns", "default", {{"proofbox.dev/role", "sandbox"}}, StringMap{{"team", "a"}}};
  return FindWidening(policies, pod, waivers);
}

std::string_view Outcome(const Written& written, const policy::Waivers& waivers = {}) {
  const auto found = Find(written, waivers);
  return found ? NameOf(found->result.verdict) : "harmless";
}

void ExpectOutcomes(const char* kind, std::initializer_list<std::pair<std::string, const char*>> cases) {
  for (const auto& [spec, outcome] : cases) EXPECT_EQ(Outcome({{kind, spec}}), outcome) << spec;
}

TEST(FindWidening, AdminTier) {
  const std::string all = "{action: Accept, to: [{networks: [0.0.0.0/0]}]}";
  const auto over = [&all](const char* subject) {
    return Cat("{tier: Admin, subject: ", subject, ", egress: [", all, "]}");
  };
  const auto after = [&all](const char* rule) {
    return Cat("{subject: {namespaces: {}}, egress: [", rule, ", ", all, "]}");
  };
  ExpectOutcomes("ClusterNetworkPolicy",
                 {{over("{namespaces: {}}"), "NoEffect"},
                  {over("{namespaces: {matchLabels: {team: b}}}"), "harmless"},
                  {over("{pods: {namespaceSelector: {matchLabels: {team: a}}, podSelector: {}}}"), "NoEffect"},
                  {over("{pods: {podSelector: {matchExpressions: [{key: proofbox.dev/role, operator: NotIn, values: "
                        "[sandbox]}]}}}"),
                   "harmless"},
                  {over("{serviceAccounts: {}}"), "NotChecked"},
                  {"{tier: Baseline, subject: {namespaces: {}}, egress: [" + all + "]}", "harmless"},
                  {"{subject: {namespaces: {}}, egress: [{action: Pass}, {action: Deny}], ingress: [{action: Accept}]}",
                   "harmless"},
                  {after("{action: Deny, to: [{networks: [169.254.169.254/32]}]}"), "NoEffect"},
                  {after("{action: Deny, to: [{networks: [0.0.0.0/0]}], protocols: [{tcp: {}}]}"), "NoEffect"},
                  {after("{action: Pass, to: [{networks: [0.0.0.0/0]}]}"), "NotChecked"}});
}

TEST(FindWidening, OnlyEarlierRulesCastDoubt) {
  const std::pair<std::string, std::string> allow = {
      "AdminNetworkPolicy",
      "{priority: 5, subject: {namespaces: {}}, egress: [{action: Allow, to: [{networks: [8.8.8.0/24]}]}]}"};
  const auto deny = [](int priority, const char* cidr) {
    return std::pair("ClusterNetworkPolicy",
                     Cat("{priority: ", priority,
                         ", subject: {namespaces: {}}, egress: [{action: Deny, to: [{networks: [", cidr, "]}]}]}"));
  };
  EXPECT_EQ(Outcome({allow, deny(4, "8.0.0.0/8")}), "NotChecked");
  EXPECT_EQ(Outcome({allow, deny(6, "8.0.0.0/8")}), "NoEffect");
  EXPECT_EQ(Outcome({allow, deny(4, "10.0.0.0/8")}), "NoEffect");
  EXPECT_EQ(Outcome({allow, {"GlobalNetworkPolicy", "{order: 1, egress: [{action: Deny}]}"}}), "NoEffect");
  const std::pair<std::string, std::string> calico = {
      "GlobalNetworkPolicy", "{egress: [{action: Allow, destination: {nets: [8.8.8.8/32, 9.9.9.9/32]}}]}"};
  EXPECT_EQ(Outcome({calico, deny(9, "8.0.0.0/8")}), "NoEffect");
  EXPECT_EQ(Outcome({calico, deny(9, "8.0.0.0/8"), deny(9, "9.0.0.0/8")}), "NotChecked");
  EXPECT_EQ(Outcome({calico, {"AdminNetworkPolicy", "{subject: {namespaces: {}}, egress: [{action: Pass}]}"}}),
            "NoEffect");
}

TEST(FindWidening, Calico) {
  const auto with = [](const char* fields) { return Cat("{", fields, ", egress: [{action: Allow}]}"); };
  ExpectOutcomes(
      "GlobalNetworkPolicy",
      {{with("selector: all()"), "NoEffect"},
       {with("selector: proofbox.dev/role != 'sandbox'"), "harmless"},
       {with("selector: projectcalico.org/namespace == 'ns'"), "NoEffect"},
       {with("namespaceSelector: team == 'b'"), "harmless"},
       {with("namespaceSelector: projectcalico.org/name == 'ns'"), "NoEffect"},
       {with("serviceAccountSelector: has(trusted)"), "NotChecked"},
       {with("serviceAccountSelector: projectcalico.org/name == 'other'"), "harmless"},
       {with("types: [Ingress]"), "harmless"},
       {with("tier: platform"), "NotChecked"},
       {"{egress: [{action: Pass}]}", "NoEffect"},
       {"{tier: platform, egress: [{action: Pass}]}", "harmless"},
       {"{egress: [{action: Log}, {action: Deny}]}", "harmless"},
       {"{egress: [{action: Allow, source: {selector: has(a)}}]}", "NotChecked"},
       {"{egress: [{action: Allow, destination: {selector: proofbox.dev/role == 'supervisor'}}]}", "NotChecked"}});
}

TEST(FindWidening, Cilium) {
  const auto over = [](const char* labels) {
    return Cat("{endpointSelector: {matchLabels: ", labels, "}, egress: [{toEntities: [world]}]}");
  };
  ExpectOutcomes(
      "CiliumClusterwideNetworkPolicy",
      {{over("{}"), "NoEffect"},
       {over("{'k8s:io.kubernetes.pod.namespace': ns}"), "NoEffect"},
       {over("{io.cilium.k8s.namespace.labels.team: a}"), "NoEffect"},
       {over("{'any:app': web}"), "harmless"},
       {over("{'reserved:health': ''}"), "harmless"},
       {over("{io.cilium.k8s.policy.cluster: east}"), "NotChecked"},
       {"{nodeSelector: {}, egress: [{toEntities: [world]}]}", "harmless"},
       {"{endpointSelector: {}, egress: [{}]}", "harmless"},
       {"{endpointSelector: {}, egress: [{toEntities: [none]}, {toRequires: [{}]}]}", "harmless"},
       {"{endpointSelector: {}, egress: [{toEntities: [none, world]}]}", "NoEffect"},
       {"{endpointSelector: {}, egress: [{toPorts: [{ports: [{port: '53'}]}]}]}", "NoEffect"},
       {"{endpointSelector: {}, egress: [{toCIDR: [8.8.8.8/32]}], egressDeny: [{toEntities: [all]}]}", "NotChecked"},
       {"null, specs: [" + over("{}") + "]", "NoEffect"}});
}

TEST(FindWidening, AWaiverLiftsDoubtAboutItsOwnPolicyAndNothingThatIsSure) {
  const Written doubtful = {{"GlobalNetworkPolicy", "{tier: platform, egress: [{action: Allow}]}"}};
  EXPECT_TRUE(Contains(Find(doubtful).value_or(EvaluatedCheck()).result.detail, R"(waive "GlobalNetworkPolicy/p0")"));
  EXPECT_EQ(Outcome(doubtful, {"GlobalNetworkPolicy/p0"}), "harmless");
  EXPECT_EQ(Outcome(doubtful, {"GlobalNetworkPolicy/p1"}), "NotChecked");
  EXPECT_EQ(Outcome({{"GlobalNetworkPolicy", "{egress: [{action: Allow}]}"}}, {"GlobalNetworkPolicy/p0"}), "NoEffect");
}

TEST(CalicoSelector, ReadsEveryOperatorAndIsUnsureOfTheRest) {
  const KnownLabels known{{{"app", "web-1"}, {"index", "a"}}, {"hidden."}};
  const auto expect = [&known](Truth truth, std::initializer_list<std::string> expressions) {
    for (const std::string& each : expressions) EXPECT_EQ(CalicoSelector(each).Matches(known), truth) << each;
  };
  expect(Truth::kTrue, {"", "all()", "app=='web-1'", R"(tier != "db")", "index in {'a', \"b\"}", "tier not in {}",
                        "!has( tier )", "app contains 'b-'", "app starts with 'web' && app ends with '1'",
                        "has(hidden.a) || has(app)", "has(app) || has(a) && has(b)", "!!(has(app))"});
  expect(Truth::kFalse, {"app == 'web'", "has(hidden.a) && has(tier)", "(has(app) || has(a)) && has(b)", "!all()",
                         "tier contains ''"});
  expect(Truth::kUnknown,
         {"has(hidden.a)", "hidden.a != 'b'", "app", "app == web", "app == 'web", "(all()", "all())", "global()",
          "app in {'a'", "has(a) &&", std::string(100'000, '('), std::string(100'000, '!')});
}

}  // namespace
}  // namespace proofbox
