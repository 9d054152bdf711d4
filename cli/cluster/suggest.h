#pragma once

#include "cli/cluster/kubectl.h"
#include "cli/console.h"

namespace proofbox::cli {

// Prints the narrowest egress rules that would allow what was denied, if they pass admission. It changes nothing.
int Suggest(const Kubectl& kubectl, const std::string& name, const Console& console);

}  // namespace proofbox::cli
