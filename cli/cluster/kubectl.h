#pragma once

#include <string>
#include <vector>

#include "lib/api/resources.h"

namespace proofbox::cli {

// The cluster, as the user's own kubectl reaches it. An empty member leaves the choice to kubectl.
struct Kubectl {
  std::string ns, context, kubeconfig;

  std::vector<std::string> Command(const std::vector<std::string>& arguments) const;
  // These let kubectl print its own errors.
  Result<std::string> Output(const std::vector<std::string>& arguments) const;
  Result<Json> Get(std::vector<std::string> arguments) const;
  Result<Json> Create(const Json& object) const;
  Result<Sandbox> GetSandbox(const std::string& name) const;
};

inline constexpr const char* kSandboxType = "sandboxes.proofbox.dev/";

// A Sandbox's evidence, unless it is in doubt or there is none.
Result<Evidence> SettledEvidenceOf(const Sandbox& sandbox);

}  // namespace proofbox::cli
