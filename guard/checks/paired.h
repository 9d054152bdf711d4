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

// Throws if the child cannot start. `namespaces` holds CLONE_NEW flags.
Outcome RunInChild(const Experiment& experiment, Duration time_limit, int namespaces = 0);

}  // namespace proofbox::guard
