#pragma once

#include "cli/cluster/exec.h"

namespace proofbox::cli {

// One of the two paths is NAME:PATH, in a Sandbox. Only `container` and `timeout` of the execution count.
int Copy(const Kubectl& kubectl, const std::string& system_namespace, const std::string& source,
         const std::string& destination, const Execution& execution, const Console& console);

}  // namespace proofbox::cli
