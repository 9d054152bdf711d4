#pragma once

#include "cli/offline/policy_file.h"

namespace proofbox::cli {

// Shows what a change newly allows and no longer allows. Like diff, it gives kExitNo if there is any.
int Diff(const PolicyFile& before, const PolicyFile& after, const Console& console);

}  // namespace proofbox::cli
