#pragma once

#include <functional>
#include <string>
#include <vector>

#include "guard/checks/check.h"
#include "guard/system/calls.h"

namespace proofbox::guard {

// An action that should work, then a restriction, then the same action, which should now fail.
struct Paired {
  std::string action;           // as in "opening a file"
  std::function<int()> act;     // zero if it worked, and otherwise errno
  std::string restriction;      // as in "a Landlock rule set"
  std::function<void()> apply;  // throws if it is not accepted
  std::vector<int> refusals;    // the errors that the restriction explains
};

Outcome RunPaired(const Paired& steps);

// Absent, NotPermitted or NotChecked, by how the kernel turned the restriction down.
Outcome NotAccepted(const std::string& restriction, const CallError& failure);

// One after another in one child. Throws if that cannot start. `namespaces` holds CLONE_NEW flags.
Result<std::vector<Outcome>> RunInChild(const std::vector<Experiment>& experiments, Duration time_limit,
                                        int namespaces = 0);

// For a check whose restriction needs a process of its own.
Outcome RunPairedInChild(const Paired& steps, int namespaces = 0);

}  // namespace proofbox::guard
