#pragma once

#include <optional>
#include <string>

#include "operator/model/objects.h"
#include "operator/settings.h"

namespace proofbox {

// The spec that a policy's supervisors enforce: nothing, if it is missing or does not pass.
std::string SpecInForce(const StoredPolicy* policy);

// That spec, with all else that they need.
std::string ConfigurationOf(const StoredPolicy* policy, const policy::Bounds& bounds, const Settings& settings);

Conditions PlanPolicyStatus(const StoredPolicy& policy, const std::optional<Cause>& supervisor_problem, TimePoint now);

// Whether the stored object has all that `desired` says. What the server or others added to it does not count.
bool IsUpToDate(const Rendered& stored, const Json& desired);

// Here an addition counts, since one more label in a selector makes a NetworkPolicy select nothing.
bool IsUpToDate(const NetworkPolicy& stored, const Json& desired);

}  // namespace proofbox
