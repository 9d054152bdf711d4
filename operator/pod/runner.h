#pragma once

#include "operator/pod/blueprint.h"

namespace proofbox {

// Gives the runner's container the hook that starts it, and a cold Sandbox's `env`. Its containers have their names.
void AddRunnerAndEnv(Json& pod_spec, const Blueprint& blueprint);

// A template's command, with `guard init` before it.
Json InitCommand(const Json& container, const Blueprint& blueprint);

}  // namespace proofbox
