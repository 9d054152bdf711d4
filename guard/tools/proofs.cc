#include "guard/tools/proofs.h"

#include "guard/checks/check.h"
#include "lib/policy/read/tools.h"

namespace proofbox::guard {

Result<FileConfinement> ProveRestrictions(const Tool& tool) {
  CheckNames needed = policy::RequirementsOf(tool).checks;
  needed.insert(check::kLandlock);
  CheckResult landlock;
  for (const CheckResult& result : RunGuardChecks(needed, Scope::kRequiredOnly)) {
    if (result.name == check::kLandlock) {
      landlock = result;
    } else if (result.verdict != Verdict::kEnforced) {
      return Fail(result.ToString());
    }
  }
  if (landlock.verdict == Verdict::kEnforced) return FileConfinement::kLandlock;
  const CheckResult mounts = RunCheck(MountNamespaceCheck());
  if (mounts.verdict == Verdict::kEnforced) return FileConfinement::kMounts;
  return Fail("its files cannot be confined: ", landlock.ToString(), ", and ", mounts.ToString());
}

}  // namespace proofbox::guard
