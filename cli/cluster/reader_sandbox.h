#pragma once

#include "cli/cluster/waiting.h"

namespace proofbox::cli {

// By its template.
std::string HomeOf(const Sandbox& sandbox);
std::vector<std::string> MountsOf(const Sandbox& sandbox);

// Gives `use` a throwaway Sandbox that has the other's saved workspace and volume claims, no egress and no
// workload.
Result<> WithReaderSandbox(const Kubectl& kubectl, const Sandbox& source, Duration timeout, const Console& console,
                           const std::function<Result<>(const Sandbox& reader)>& use);

}  // namespace proofbox::cli
