#include "guard/checks/exec_rights.h"

#include <thread>

#include "guard/checks/check.h"
#include "lib/api/labels.h"
#include "lib/base/system.h"

namespace proofbox::guard {
namespace {

std::string ExecRightsFile() { return Cat(kGuardFolder, "/.exec-rights"); }

std::optional<Verdict> ReadRightsOfExec() { return FromName<Verdict>(ReadFile(ExecRightsFile()).value_or("")); }

}  // namespace

Result<> RecordRightsOfExec() {
  // The hook runs again when the guard restarts, and by then the workload may have filled the disk.
  if (ReadRightsOfExec()) return {};
  return ReplaceFile(ExecRightsFile(), NameOf(RunCheck(NoNewPrivilegesCheck()).verdict));
}

Verdict AwaitRightsOfExec() {
  for (const Instant start = SteadyTime(); Since(start) < kLongestCheck; std::this_thread::sleep_for(10ms)) {
    if (const auto verdict = ReadRightsOfExec()) return *verdict;
  }
  return Verdict::kNotChecked;
}

void AddRightsOfExec(Verdict of_exec, std::vector<CheckResult>& checks) {
  if (of_exec == Verdict::kEnforced) return;
  for (CheckResult& result : checks) {
    if (result.verdict != Verdict::kEnforced) continue;
    if (result.name == check::kNoNewPrivileges) {
      result.verdict = of_exec;
      result.detail =
          of_exec == Verdict::kNoEffect
              ? "this runtime starts an exec without the flag. Proofbox sets it for the runner's commands, "
                "the plugin's, hooks and probes, but cannot for a plain `kubectl exec`"
              : "a container's first process has the flag, but one that an exec starts could not be checked";
    } else if (result.name == check::kNonRoot) {
      result.detail += ". A plain `kubectl exec` may still become root through a setuid program: see no-new-privileges";
    }
  }
}

}  // namespace proofbox::guard
