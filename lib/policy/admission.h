#pragma once

#include "lib/api/resources.h"
#include "lib/policy/boundary.h"

namespace proofbox::policy {

// Every reason to refuse the object. The webhook and `kubectl sandbox check` ask this, and the operator asks again
// before it acts.
Findings Review(Kind kind, const Json& object, const Bounds& bounds = {});

// The same for a policy's spec, with what was read.
struct ValidatedPolicy {
  Policy policy;
  Findings findings;
};
ValidatedPolicy ValidatePolicy(const Json& spec, const Bounds& bounds);

// The part of a Sandbox's review that needs other objects. `provider` is its pool, or the Sandbox itself if it has a
// template.
std::string PolicyNameOf(const Json& provider);
Findings ReviewAgainstPolicy(const Json& sandbox_spec, const Json& provider, const Json& policy);

// Review refuses a template that asks for root, since only its policy can allow that. For a caller that knows that it
// does, this drops those findings. It gives whether there were any.
bool AllowRoot(Findings& findings);

// Adds a SandboxPolicy's to Bounds::credential_secrets.
void NoteCredentialSecrets(const Json& policy, StringMap& secrets);
// The Secrets that a Sandbox's or a pool's template would give its containers.
std::vector<std::string> SecretsOfTemplate(const Json& object);

// The part of a pool's review that its scale subresource needs too.
void CheckReplicas(const Field& replicas, const Bounds& bounds);

}  // namespace proofbox::policy
