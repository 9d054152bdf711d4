#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/api/conditions.h"
#include "lib/evidence/observation.h"

namespace proofbox {

// A check's result, with the condition reason to give should it hold the pod back.
struct JudgedCheck {
  CheckResult result;
  std::string reason;
};

// From a fresh read of the Node, which the pod cannot influence.
struct NodeFacts {
  std::string name;
  std::string boot_id;
  std::string kernel_release;
};

JudgedCheck JudgeNetworkEgress(const Observation& observation, const std::string& node_name);
// `control` is what came of the operator's own tries.
JudgedCheck JudgeNodeAccess(const Observation& observation, const Connections& control);
JudgedCheck JudgeKernelIsolation(const KernelView& kernel, const NodeFacts& node, const std::set<Isolation>& allowed);

// The part of `validFor` that the guard sees by itself.
StringMap DescribeKernel(const KernelView& kernel);

// The checks that the guard runs by itself. One that it did not report is NotChecked.
std::vector<JudgedCheck> JudgeGuardChecks(const GuardReport& report);

// Marks those that every pod needs, those that its kind of kernel needs, and those that its policy asks for.
void MarkRequired(std::vector<JudgedCheck>& checks, const Requirements& asked, bool shared_kernel);

struct Conclusion {
  Truth contained{};
  Cause cause;

  bool operator==(const Conclusion&) const = default;
};

// True only if every required check is Enforced. A check that failed outranks one that could not judge.
Conclusion Conclude(const std::vector<JudgedCheck>& checks);

}  // namespace proofbox
