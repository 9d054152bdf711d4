#pragma once

#include "cli/cluster/kubectl.h"
#include "cli/console.h"

namespace proofbox::cli {

// The lines about a Sandbox's pod that its namespace's supervisors still have in their logs, oldest first.
Result<std::vector<Json>> ReadAudit(const Kubectl& kubectl, const Sandbox& sandbox);

int ShowAudit(const Kubectl& kubectl, const std::string& name, bool denied_only, const Console& console);

}  // namespace proofbox::cli
