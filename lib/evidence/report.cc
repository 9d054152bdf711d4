#include "lib/evidence/report.h"

namespace proofbox {

int ExitStatusOf(const std::vector<CheckResult>& checks) {
  int status = kExitPassed;
  for (const CheckResult& result : checks) {
    if (!result.required || result.verdict == Verdict::kEnforced) continue;
    if (result.verdict != Verdict::kNotChecked) return kExitFailed;
    status = kExitNotChecked;
  }
  return status;
}

std::string FormatChecks(const std::vector<CheckResult>& checks) {
  Rows rows = {{"CHECK", "VERDICT", "METHOD", "REQUIRED", "DETAIL"}};
  for (const CheckResult& result : checks) {
    rows.push_back({result.name, Cat(NameOf(result.verdict)), Cat(NameOf(result.method)),
                    result.required ? "yes" : "no", result.detail});
  }
  return FormatTable(rows);
}

}  // namespace proofbox
