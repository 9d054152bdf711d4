#pragma once

#include "lib/base/json.h"

namespace proofbox {

// Adds, after the guard and what makes the workspace's folders, init containers that run `guard prepare` in the
// workload's own images: one for each image, user and home. With `name_users`, each container that has a user ID gets
// their /etc/passwd. The spec is otherwise finished.
void AddPreparation(Json& pod_spec, bool name_users);

}  // namespace proofbox
