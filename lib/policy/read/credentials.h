#pragma once

#include "lib/policy/credential_value.h"
#include "lib/policy/policy.h"

namespace proofbox::policy {

std::vector<Credential> ReadCredentials(const Field& list);

// The least-privilege rules on where the policy's egress sends them.
void CheckCredentialUse(const Field& spec, const Policy& policy);

// A `secretKeyRef`, and the same for one that holds a credential.
void CheckSecretReference(const Field& reference);
void CheckCredentialSource(const Field& reference);

// The name of a variable that a user wants set in a sandbox.
void CheckVariableName(const Field& name);

}  // namespace proofbox::policy
