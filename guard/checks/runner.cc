#include "guard/checks/check.h"
#include "guard/checks/paired.h"

namespace proofbox::guard {

std::vector<Check> GuardChecks(const CheckNames& required) {
  return {CapabilitiesCheck(),    NoApiTokenCheck(),      NonRootCheck(),
          SeccompProfileCheck(),  NoNewPrivilegesCheck(), SeccompFilterCheck(),
          LandlockCheck(),        MountNamespaceCheck(),  SocketFilterCheck(),
          CgroupDeviceCheck(),    RlimitMemoryCheck(),    RlimitCpuCheck(required.contains(check::kRlimitCpu)),
          RlimitProcessesCheck(), RlimitFileSizeCheck(),  TimeoutCheck()};
}

CheckResult RunCheck(const Check& check, Duration time_limit) {
  Outcome outcome;
  try {
    outcome = RunInChild(check.experiment, time_limit);
  } catch (const std::exception& error) {
    outcome.detail = Cat("it could not start: ", error.what());
  }
  return {.name = check.name, .verdict = outcome.verdict, .method = check.method, .detail = outcome.detail};
}

std::vector<CheckResult> RunGuardChecks(const CheckNames& required) {
  std::vector<CheckResult> results;
  for (const Check& check : GuardChecks(required)) {
    results.push_back(RunCheck(check));
    results.back().required = required.contains(check.name);
  }
  return results;
}

}  // namespace proofbox::guard
