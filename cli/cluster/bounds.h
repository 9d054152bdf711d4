#pragma once

#include "cli/cluster/kubectl.h"
#include "cli/console.h"
#include "lib/policy/boundary.h"

namespace proofbox::cli {

// The boundaries that select a namespace; none, with a note, if the user may not read them.
policy::Bounds BoundsOf(const Kubectl& kubectl, const std::string& ns, const Console& console);

}  // namespace proofbox::cli
