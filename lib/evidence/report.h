#pragma once

#include <string>
#include <vector>

#include "lib/api/evidence.h"

namespace proofbox {

// What every command that judges exits with.
inline constexpr int kExitPassed = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitNotChecked = 2;

// By the required checks alone. One that failed outranks one that could not judge.
int ExitStatusOf(const std::vector<CheckResult>& checks);

std::string FormatChecks(const std::vector<CheckResult>& checks);

}  // namespace proofbox
