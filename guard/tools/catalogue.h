#pragma once

#include <string>
#include <vector>

#include "lib/api/tool.h"
#include "lib/base/result.h"

namespace proofbox::guard {

// The tools that one policy defines.
struct Catalogue {
  std::vector<Tool> tools;
  Tool chosen;
};

// Whether a guard sidecar has put its policy's tools where this process can see them.
bool InSandbox();

// For the sidecar: the policy's `tools`, as JSON.
Result<> PublishTools(const std::string& tools);

// From the SandboxPolicy in a file, or with no file, from this sandbox's own.
Result<Catalogue> FindTool(const std::string& name, const std::string& policy_file);

}  // namespace proofbox::guard
