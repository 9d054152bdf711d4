// The rules that a Sandbox ends up with, against brute force: every request of a small world is put to the proxy's
// decision, and to the policy and the Sandbox's rules one at a time.

#include <gtest/gtest.h>

#include "lib/policy/own_settings.h"
#include "lib/policy/read/rules.h"
#include "supervisor/proxy/authorize.h"
#include "tests/lib/policy/random_rules.h"

namespace proofbox::supervisor {
namespace {

using policy::Protocol;
using policy::Words;

struct Request {
  RequestTarget asked;
  policy::Path path;
  IpAddress address;
};

std::vector<Request> EveryRequest() {
  std::vector<Request> requests;
  for (const char* target : {"t.u:1", "t.u:2", "a.t.u:1", "a.t.u:2", "c.t.u:1", "c.a.t.u:1", "10.0.0.1:1"}) {
    const policy::Target read = policy::Target::Parse(target).value();
    for (const char* resolved : {"8.8.8.8", "10.0.0.7"}) {
      const IpAddress address = read.host.address.value_or(IpAddress::Parse(resolved).value());
      requests.push_back({{"CONNECT", {read}}, {}, address});
      for (const char* method : {"GET", "POST"}) {
        for (const policy::Path& path : policy::AllPaths({"a", "c", "/"}, 3))
          requests.push_back({{method, {read, true, path.ToString()}}, path, address});
      }
    }
  }
  return requests;
}

policy::RuleSet RulesIn(const Json& spec) {
  policy::Findings ignored;
  const policy::Field field(spec, "spec", ignored);
  return {ReadRules(field["egress"], policy::RuleKind::kSandboxAllow),
          ReadRules(field["deny"], policy::RuleKind::kDeny)};
}

// What one set of rules says by itself, from the matcher alone.
struct Answer {
  bool allowed = false;
  std::string credential;
  Protocol protocol{};
};

Answer Evaluate(const policy::RuleSet& rules, const Request& request) {
  const policy::Scope scope = rules.For(request.asked.url.target).At(request.address);
  if (!scope.Connection()) return {};
  if (request.asked.is_connect() || !scope.has_request_rules) return {true, "", scope.protocol()};
  const policy::Ruling ruling = scope.Request(policy::MethodOf(request.asked.method), request.path);
  return {static_cast<bool>(ruling), ruling.credential, scope.protocol()};
}

// The Sandbox's rules as the manual describes them: a rule that names no range leaves addresses to the policy.
policy::RuleSet AsDocumented(Json egress) {
  for (Json& rule : egress) rule.emplace("allowedCIDRs", Json::array({"10.0.0.0/8"}));
  return RulesIn({{"egress", egress}});
}

// A change at random can put a tunnel's protocol beside request rules.
Json Readable(Json spec) {
  for (Json& rule : spec["egress"]) {
    if (rule.contains("http")) rule.erase("protocol");
    if (!rule.contains("http")) rule.erase("credential");
  }
  return spec;
}

struct Tally {
  int allowed = 0, refused_by_policy_alone = 0, refused_by_sandbox_alone = 0, admitted = 0, not_admitted = 0;
};

void Compare(const Json& policy_spec, const Json& egress, const std::vector<Request>& requests, Tally& tally) {
  SCOPED_TRACE(Cat("policy ", Dump(policy_spec), ", Sandbox ", Dump(egress)));
  const Rules rules{.policy = {.egress = RulesIn(policy_spec)}};
  const OwnRules own{.egress = policy::ParseOwnEgress(Dump(egress))};
  const policy::RuleSet alone = AsDocumented(egress),
                        with_denies = RulesIn({{"egress", egress}, {"deny", policy_spec["deny"]}});
  const bool admitted = policy::ReviewOwnSettings({{"egress", egress}}, {"p", rules.policy, false, {}, Json()}).empty();
  ++(admitted ? tally.admitted : tally.not_admitted);

  for (const Request& request : requests) {
    const Answer of_policy = Evaluate(rules.policy.egress, request), of_sandbox = Evaluate(alone, request);
    const auto permit = AuthorizeRequest(rules, own, request.asked, request.address);
    ASSERT_EQ(permit.has_value(), of_policy.allowed && of_sandbox.allowed) << request.asked.ToString();
    tally.refused_by_policy_alone += static_cast<int>(of_sandbox.allowed && !of_policy.allowed);
    tally.refused_by_sandbox_alone += static_cast<int>(of_policy.allowed && !of_sandbox.allowed);
    // What admission accepts loses nothing but what the policy's denies name.
    if (admitted && !request.asked.is_connect() && Evaluate(with_denies, request).allowed) {
      ASSERT_TRUE(permit) << request.asked.ToString();
    }
    if (!permit) continue;
    ++tally.allowed;
    ASSERT_EQ(permit->credential, of_policy.credential == of_sandbox.credential ? of_policy.credential : "");
    ASSERT_EQ(permit->protocol, std::min(of_policy.protocol, of_sandbox.protocol));
  }
}

TEST(EffectiveRules, AreWhatBothAllowAcrossEditsOfBoth) {
  const policy::Alphabet alphabet{
      {"t.u", "a.t.u", "*.t.u", "**.t.u", "10.0.0.1"}, {"10.0.0.0/24"}, {"a", "*", "**"}, {1, 2}};
  const std::vector<Request> requests = EveryRequest();
  Tally tally;
  for (int seed = 0; seed < 300; ++seed) {
    policy::RandomRules random(seed);
    Json policy_spec = Readable(random.Spec(alphabet)), sandbox_spec = policy_spec;
    for (int edit = 0; edit < 5; ++edit) {
      Json& edited = edit == 0 || random.OneIn(2) ? sandbox_spec : policy_spec;
      edited = Readable(random.Neighbour(edited, alphabet));
      ASSERT_NO_FATAL_FAILURE(Compare(policy_spec, sandbox_spec["egress"], requests, tally)) << "seed " << seed;
    }
  }
  for (const int count : {tally.allowed, tally.refused_by_policy_alone, tally.refused_by_sandbox_alone, tally.admitted,
                          tally.not_admitted})
    EXPECT_GT(count, 200);
}

}  // namespace
}  // namespace proofbox::supervisor
