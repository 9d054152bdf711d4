#pragma once

#include "lib/base/clock.h"

namespace proofbox {

// How long the webhook turns an eviction away, and the operator tries to save the workspace for it.
inline constexpr Duration kLongestWaitOfDrain = 2min;

}  // namespace proofbox
