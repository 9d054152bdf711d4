#pragma once

#include <vector>

#include "lib/api/evidence.h"
#include "lib/base/result.h"

// Commands start by an exec into a running container, and the guard does not. A runtime can give the two different
// rights: Kata sets no_new_privs only for a container's first process. So the guard also checks a process of its own
// that was started by an exec.
namespace proofbox::guard {

// `guard check-exec`, the postStart hook of the guard's container. It leaves its finding for the sidecar.
Result<> RecordRightsOfExec();

// The hook's verdict on `no-new-privileges`, or NotChecked if none comes.
Verdict AwaitRightsOfExec();

// Lowers the guard's own results to what holds for an exec too.
void AddRightsOfExec(Verdict of_exec, std::vector<CheckResult>& checks);

}  // namespace proofbox::guard
