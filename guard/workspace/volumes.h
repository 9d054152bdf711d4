#pragma once

#include <string>

#include "lib/base/result.h"

// What the guard can tell of its pod's emptyDirs.
namespace proofbox::guard {

// Whether there is nothing to save.
bool IsWorkspaceEmpty();

// A random ID that is kept in the guard's own volume, so that it changes if the pod's volumes vanish.
// It is empty if that volume alone is new: a pod that still has files must not be taken for one that has lost them.
Result<std::string> EnsureVolumesId();

}  // namespace proofbox::guard
