#pragma once

#include <string>

#include "lib/base/result.h"

namespace proofbox::guard {

// `proofbox-guard inspect`. `requested` adds to what the sandbox and the process's tool asked for.
// Gives its exit status.
Result<int> PrintInspection(int pid, const std::string& requested, bool as_json);

}  // namespace proofbox::guard
