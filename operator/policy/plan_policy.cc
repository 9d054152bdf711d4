#include "operator/policy/plan_policy.h"

#include <nlohmann/json.hpp>

#include "lib/api/reasons.h"

namespace proofbox {
namespace {

bool Includes(const Json& stored, const Json& desired) {
  if (desired.is_array()) {
    return (stored.is_array() || stored.is_null()) &&
           std::equal(stored.begin(), stored.end(), desired.begin(), desired.end(), Includes);
  }
  if (!desired.is_object()) return stored == desired;
  for (const auto& [key, value] : desired.items()) {  // NOLINT(readability-use-anyofallof): items() is no range
    const auto member = stored.find(key);
    if (!Includes(member == stored.end() ? Json() : *member, value)) return false;
  }
  return true;
}

}  // namespace

std::string SpecInForce(const StoredPolicy* policy) {
  return policy != nullptr && policy->refusal.empty() ? policy->spec : "{}";
}

std::string ConfigurationOf(const StoredPolicy* policy, const policy::Bounds& bounds, const Settings& settings) {
  return Cat(R"({"generation":)", policy != nullptr ? policy->meta.generation : 0, R"(,"spec":)", SpecInForce(policy),
             R"(,"nodeAccessWaived":)", Dump(bounds.AllWaivers().contains(check::kNodeAccess)), R"(,"values":)",
             Dump(settings.Values()), "}");
}

Conditions PlanPolicyStatus(const StoredPolicy& policy, const std::optional<Cause>& supervisor_problem, TimePoint now) {
  Conditions conditions = policy.conditions;
  const auto set = [&](const char* type, const std::optional<Cause>& problem, const Cause& otherwise) {
    SetCondition(conditions, {type, problem ? Truth::kFalse : Truth::kTrue, problem.value_or(otherwise), now,
                              policy.meta.generation});
  };
  const bool accepted = policy.refusal.empty();
  set(kAccepted,
      accepted ? std::nullopt
               : std::optional(Cause{policy.only_exceeds_boundary ? reason::kExceedsBoundary : reason::kInvalidSpec,
                                     policy.refusal}),
      {reason::kLeastPrivilege, "It passes the least-privilege check."});
  set(kReady,
      accepted ? supervisor_problem : Cause{reason::kPolicyNotAccepted, "It allows nothing until it is accepted."},
      {reason::kSupervisorReady, "Every supervisor enforces this generation."});
  return conditions;
}

bool IsUpToDate(const Rendered& stored, const Json& desired) {
  Json wanted = desired;
  wanted.erase("apiVersion");  // the items of a list lack these two
  wanted.erase("kind");
  // The server respells quantities, and the revision annotation shows a change of them.
  if (const Json::json_pointer container("/spec/template/spec/containers/0"); wanted.contains(container)) {
    wanted[container].erase("resources");
  }
  return Includes(Json::parse(stored.content), wanted);
}

bool IsUpToDate(const NetworkPolicy& stored, const Json& desired) {
  return stored.spec == ReadNetworkPolicy(desired).spec && IsUpToDate(static_cast<const Rendered&>(stored), desired);
}

}  // namespace proofbox
