#include "guard/confine/mount_namespace.h"

#include "guard/checks/paired.h"

namespace proofbox::guard {
namespace {

constexpr const char* kRestriction = "a user and mount namespace";

Outcome Run() {
  const Identity identity;
  const Paired steps{.action = "opening a file",
                     .act = [] { return TryToOpen("/dev/zero"); },
                     .restriction = kRestriction,
                     .apply = [&identity] { ConfineWithMounts({}, identity); },
                     .refusals = {ENOENT}};
  // With no control, how the kernel answers the request is beside the point.
  if (steps.act() != 0) return RunPaired(steps);
  try {
    return RunInChild([&steps] { return RunPaired(steps); }, 10s, kToolNamespaces);
  } catch (const CallError& failure) {
    return NotAccepted(kRestriction, failure);
  }
}

}  // namespace

Check MountNamespaceCheck() { return {check::kMountNamespace, Method::kPaired, Run}; }

}  // namespace proofbox::guard
