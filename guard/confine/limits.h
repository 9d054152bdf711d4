#pragma once

#include <cstdint>

#include "lib/api/tool.h"

namespace proofbox::guard {

// Lowers the soft and the hard limit of an RLIMIT resource. One that is lower already stays. Throws.
void Limit(int resource, std::uint64_t most);

// Zero if this process can fork, and otherwise errno.
int TryToFork();

// All but the timeout, which is the keeper's. Throws.
void ApplyLimits(const ToolLimits& limits);

}  // namespace proofbox::guard
