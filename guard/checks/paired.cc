#include "guard/checks/paired.h"

#include <system_error>

#include "guard/system/child.h"

namespace proofbox::guard {
namespace {

std::string Meaning(int error) { return std::generic_category().message(error); }

Outcome Attempt(const Experiment& experiment) {
  try {
    return experiment();
  } catch (const std::exception& error) {
    return {Verdict::kNotChecked, Cat("a step failed: ", error.what())};
  }
}

}  // namespace

Outcome NotAccepted(const std::string& restriction, const CallError& failure) {
  if (failure.unknown_to_kernel) {
    return {Verdict::kAbsent, Cat("this kernel cannot apply ", restriction, " (", failure.what(), ")")};
  }
  // ENOSPC: the allowance of namespaces is used up, or is zero.
  if (failure.error == EPERM || failure.error == EACCES || failure.error == EROFS || failure.error == ENOSPC) {
    return {Verdict::kNotPermitted, Cat("these rights cannot apply ", restriction, " (", failure.what(), ")")};
  }
  return {Verdict::kNotChecked, Cat("applying ", restriction, " failed (", failure.what(), ")")};
}

Outcome RunPaired(const Paired& steps) {
  if (const int error = steps.act(); error != 0) {
    return {Verdict::kNotChecked,
            Cat("the control failed: ", steps.action, " did not work unrestricted (", Meaning(error), ")")};
  }
  try {
    steps.apply();
  } catch (const CallError& failure) {
    return NotAccepted(steps.restriction, failure);
  }
  const int error = steps.act();
  if (error == 0)
    return {Verdict::kNoEffect, Cat(steps.restriction, " was accepted, yet ", steps.action, " still worked")};
  if (std::ranges::count(steps.refusals, error) == 0) {
    return {Verdict::kNotChecked, Cat(steps.action, " failed for another reason (", Meaning(error), ")")};
  }
  return {Verdict::kEnforced, Cat(steps.action, " worked, then failed under ", steps.restriction)};
}

Outcome RunInChild(const Experiment& experiment, Duration time_limit, int namespaces) {
  const auto line = AskChild(
      [&experiment] {
        const Outcome outcome = Attempt(experiment);
        return Cat(NameOf(outcome.verdict), " ", outcome.detail);
      },
      time_limit, namespaces);
  if (!line) return {Verdict::kNotChecked, line.error()};
  const auto space = line->find(' ');
  return {FromName<Verdict>(line->substr(0, space)).value_or(Verdict::kNotChecked), line->substr(space + 1)};
}

}  // namespace proofbox::guard
