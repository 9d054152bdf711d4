#pragma once

#include "operator/pod/blueprint.h"

namespace proofbox {

// Makes the changes that the blueprint's runtime calls for, in a sandbox pod that is otherwise complete.
void FitToRuntime(Json& pod, const Blueprint& blueprint);

}  // namespace proofbox
