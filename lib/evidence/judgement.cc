#include "lib/evidence/judgement.h"

#include "lib/api/reasons.h"

namespace proofbox {
namespace {

bool Has(const std::vector<EvaluatedCheck>& checks, const char* name, Verdict verdict) {
  return std::ranges::any_of(
      checks, [&](const EvaluatedCheck& each) { return each.result.name == name && each.result.verdict == verdict; });
}

}  // namespace

std::vector<EvaluatedCheck> EvaluateGuardChecks(const GuardReport& report) {
  std::vector<EvaluatedCheck> judged;
  for (const char* name : check::kOfGuard) {
    const auto found = std::ranges::find(*report.checks, name, &CheckResult::name);
    CheckResult result =
        found != report.checks->end() ? *found : CheckResult{.name = name, .detail = "the guard did not report it"};
    judged.push_back({result, result.verdict == Verdict::kNotChecked ? reason::kNotChecked : reason::kCheckFailed});
  }
  return judged;
}

void MarkRequired(std::vector<EvaluatedCheck>& checks, const Requirements& asked, bool shared_kernel) {
  CheckNames names = asked.checks;
  names.insert({check::kNetworkEgress, check::kCapabilities, check::kNoApiToken});
  if (!asked.as_root) names.insert(check::kNonRoot);
  if (shared_kernel) {
    names.insert({check::kSeccompProfile, check::kNoNewPrivileges});
  } else {
    names.insert(check::kKernelIsolation);
  }
  if (asked.confined_files) {
    names.insert(Has(checks, check::kLandlock, Verdict::kEnforced) ? check::kLandlock : check::kMountNamespace);
  }
  const bool has_profile = Has(checks, check::kSeccompProfile, Verdict::kEnforced);
  for (EvaluatedCheck& judged : checks) {
    CheckResult& result = judged.result;
    result.required =
        names.contains(result.name) || (result.name == check::kDirectEgress && result.verdict == Verdict::kNoEffect);
    if (result.required && result.name == check::kMountNamespace && result.verdict == Verdict::kNotPermitted &&
        has_profile && !shared_kernel)
      result.detail +=
          Cat(". The pod has a seccomp profile, and RuntimeDefault forbids this. ", check::kHowToAllowUserNamespaces);
  }
}

Conclusion Conclude(const std::vector<EvaluatedCheck>& checks) {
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
