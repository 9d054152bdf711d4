#include "lib/evidence/judgement.h"

#include "lib/api/reasons.h"

namespace proofbox {

std::vector<JudgedCheck> JudgeGuardChecks(const GuardReport& report) {
  std::vector<JudgedCheck> judged;
  for (const char* name : {check::kCapabilities, check::kNoApiToken, check::kNonRoot}) {
    const auto found = std::ranges::find(report.checks, name, &CheckResult::name);
    CheckResult result =
        found != report.checks.end() ? *found : CheckResult{.name = name, .detail = "the guard did not report it"};
    result.required = true;
    judged.push_back({result, result.verdict == Verdict::kNotChecked ? reason::kNotChecked : reason::kCheckFailed});
  }
  return judged;
}

Conclusion Conclude(const std::vector<JudgedCheck>& checks) {
  std::optional<Conclusion> undecided;
  int passed = 0;
  for (const auto& [result, why] : checks) {
    if (!result.required) continue;
    const Cause cause{why, result.ToString()};
    if (result.verdict == Verdict::kEnforced) {
      ++passed;
    } else if (result.verdict != Verdict::kNotChecked) {
      return {Truth::kFalse, cause};
    } else if (!undecided) {
      undecided = {Truth::kUnknown, cause};
    }
  }
  if (undecided) return *undecided;
  if (passed == 0) return {Truth::kUnknown, {reason::kNotChecked, "No required check was run."}};
  return {Truth::kTrue, {reason::kVerified, Cat("All ", passed, " required checks are Enforced.")}};
}

}  // namespace proofbox
