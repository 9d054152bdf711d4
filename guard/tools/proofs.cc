#include "guard/tools/proofs.h"

#include "guard/checks/check.h"
#include "lib/policy/tools.h"

namespace proofbox::guard {

Result<FileConfinement> ProveRestrictions(const Tool& tool) {
  const CheckNames needed = policy::RequirementsOf(tool).checks;
  for (const Check& check : GuardChecks(needed)) {
    if (!needed.contains(check.name)) continue;
    if (const CheckResult result = RunCheck(check); result.verdict != Verdict::kEnforced)
      return Fail(result.ToString());
  }
  const CheckResult landlock = RunCheck(LandlockCheck());
  if (landlock.verdict == Verdict::kEnforced) return FileConfinement::kLandlock;
  const CheckResult mounts = RunCheck(MountNamespaceCheck());
  if (mounts.verdict == Verdict::kEnforced) return FileConfinement::kMounts;
  return Fail("its files cannot be confined: ", landlock.ToString(), ", and ", mounts.ToString());
}

}  // namespace proofbox::guard
