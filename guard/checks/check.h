#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/api/evidence.h"
#include "lib/base/clock.h"

namespace proofbox::guard {

struct Outcome {
  Verdict verdict{};
  std::string detail;
};

// Runs in a throwaway child, so it may change its own process. It may throw, which is NotChecked.
using Experiment = std::function<Outcome()>;

struct Check {
  const char* name;
  Method method;
  Experiment experiment;
};

// These read the kernel's account of what a pod was given, then test that account.
Check CapabilitiesCheck(bool allow_root = false);
Check NoApiTokenCheck(std::string root = "/");
Check NonRootCheck();
Check SeccompProfileCheck();
Check NoNewPrivilegesCheck();

// These restrict themselves, with the code that restricts a tool.
Check SeccompFilterCheck();
Check LandlockCheck();
Check MountNamespaceCheck();
Check SocketFilterCheck();
Check CgroupDeviceCheck();
Check RlimitMemoryCheck();
Check RlimitCpuCheck(bool may_take_seconds);
Check RlimitProcessesCheck();
Check RlimitFileSizeCheck();
Check TimeoutCheck();

// Every check that needs no cluster. What is costly runs only if `required`.
std::vector<Check> GuardChecks(const CheckNames& required);

inline constexpr Duration kLongestCheck = 20s;
enum class Scope { kAll, kRequiredOnly };

// A check that crashes or overruns is NotChecked. The caller must have one thread.
CheckResult RunCheck(const Check& check, Duration time_limit = kLongestCheck);
std::vector<CheckResult> RunGuardChecks(const CheckNames& required, Scope scope = Scope::kAll);

}  // namespace proofbox::guard
