#pragma once

#include "cli/console.h"
#include "lib/policy/policy.h"

namespace proofbox::cli {

struct PolicyFile {
  std::string title;  // as in: SandboxPolicy "coding"
  policy::Policy policy;
  std::string other_limits;  // a boundary's spec but for its egress, as JSON
};

// The one policy at a path, or the one of that name. If there is none, a boundary's egress stands for one. A policy
// that is readable and fails the least-privilege check is given as written, with a note.
Result<PolicyFile> ReadPolicyFile(const std::string& path, const std::string& name, const Console& console);

}  // namespace proofbox::cli
