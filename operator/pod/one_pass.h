#pragma once

#include "operator/pod/blueprint.h"

namespace proofbox {

// Makes the guard, which is the finished spec's one init container, an ordinary container ahead of the workload's, and
// puts `guard init` in front of the template's command.
void StartInOnePass(Json& pod_spec, const Blueprint& blueprint);

// Whether a stored one-pass pod can still run nothing before its release.
bool HoldsWorkload(const Json& pod_spec);

}  // namespace proofbox
