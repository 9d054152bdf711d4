#pragma once

#include "cli/cluster/waiting.h"

namespace proofbox::cli {

// Starts a throwaway Sandbox for each RuntimeClass, and says what the cluster enforces and how to mend the rest.
// It exits 0 if one of the default class is Contained.
int Doctor(const Kubectl& kubectl, Duration timeout, const Console& console);

}  // namespace proofbox::cli
