#pragma once

#include <set>

#include "lib/api/conditions.h"
#include "lib/api/own_settings.h"
#include "lib/wire/assignment.h"

namespace proofbox {

// A Secret that a user has labelled for Sandboxes.
struct LabelledSecret {
  std::string use;  // the label's value
  StringMap data;
};
using LabelledSecrets = std::map<std::string, LabelledSecret>;  // by name

LabelledSecret ReadLabelledSecret(const Json& object);

// A Sandbox's credentials and variables, with their values.
struct SandboxSecrets {
  std::vector<wire::AssignedCredential> credentials;  // those that can be used
  std::optional<StringMap> env;                       // only if every variable has its value
  std::optional<Cause> problem;                       // the first; it never quotes a value
  bool in_outage = false;  // the API server gave no answer, so nothing is known of its Secrets

  bool operator==(const SandboxSecrets&) const = default;
};

std::set<std::string> SecretsNamedBy(const OwnSettings& own);
SandboxSecrets ResolveSecrets(const OwnSettings& own, const LabelledSecrets& secrets);

}  // namespace proofbox
