#pragma once

#include "lib/policy/policy.h"

namespace proofbox::policy {

// The key of a credential's Secret that lists where its value may go.
inline constexpr const char* kHostsKey = "hosts";

std::vector<Credential> ReadCredentials(const Field& list);

// The least-privilege rules on where the policy's egress sends them.
void CheckCredentialUse(const Field& spec, const Policy& policy);

}  // namespace proofbox::policy
