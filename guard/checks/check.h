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

struct Check {
  const char* name;
  Method method;
  std::function<Outcome()> experiment;  // runs in a throwaway child, so it may change its own process
};

// A pod never has the rights that these look for, so they have no control arm. They read the kernel's
// account, then try what it should forbid.
Check CapabilitiesCheck();
Check NonRootCheck();
Check NoApiTokenCheck(std::string root = "/");

// A check that crashes or overruns is NotChecked. Call it before starting any thread.
CheckResult RunCheck(const Check& check, Duration time_limit = 10s);

std::vector<CheckResult> RunPodChecks();

}  // namespace proofbox::guard
