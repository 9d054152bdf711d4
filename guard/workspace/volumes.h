#pragma once

#include <string>

#include "lib/base/result.h"

// What the guard can tell of its pod's emptyDirs.
namespace proofbox::guard {

// A random ID that changes if the pod's volumes vanish, or those of them that are in memory. It is empty if the guard's
// own volume alone is new: a pod that still has all its files must not be taken for one that has lost them.
// `was_released` is whether an earlier guard has let a workload run.
Result<std::string> EnsureVolumesId(bool was_released);

// Whether the volumes in memory have been emptied since a workload ran.
bool HasLostVolumesInMemory();

// Makes wire::workspace::kOwnFolder in each volume of the workspace. The caller must be the workload's user.
Result<> MakeOwnFolders(unsigned mode);
void GiveOwnFoldersTo(unsigned user, unsigned group);

}  // namespace proofbox::guard
