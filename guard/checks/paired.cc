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

Result<std::vector<Outcome>> RunInChild(const std::vector<Experiment>& experiments, Duration time_limit,
                                        int namespaces) {
  static constexpr char kEnd = '\x1e';
  const auto answer = AskChild(
      [&experiments] {
        std::string records;
        for (const Experiment& experiment : experiments) {
          Outcome outcome = Attempt(experiment);
          std::erase(outcome.detail, kEnd);
          records += Cat(NameOf(outcome.verdict), " ", outcome.detail) + kEnd;
        }
        return records;
      },
      time_limit, namespaces);
  if (!answer) return Fail(answer.error());
  std::vector<Outcome> outcomes;
  for (const std::string_view record : Split(*answer, kEnd)) {
    const auto space = record.find(' ');
    if (const auto verdict = FromName<Verdict>(record.substr(0, space)))
      outcomes.push_back({*verdict, Cat(record.substr(space + 1))});
  }
  return outcomes;
}

Outcome RunPairedInChild(const Paired& steps, int namespaces) {
  // With no control, how the kernel answers the request for namespaces is beside the point.
  if (steps.act() != 0) return RunPaired(steps);
  try {
    const auto outcomes = RunInChild({[&steps] { return RunPaired(steps); }}, kLongestCheck / 2, namespaces);
    return outcomes ? outcomes->at(0) : Outcome{Verdict::kNotChecked, outcomes.error()};
  } catch (const CallError& failure) {
    return NotAccepted(steps.restriction, failure);
  }
}

}  // namespace proofbox::guard
