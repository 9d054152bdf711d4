#pragma once

#include <string>

#include "lib/api/evidence.h"

namespace proofbox::guard {

struct VerifyOptions {
  CheckNames required;
  std::string host_boot_id;  // of the machine that this one should be apart from; with it, kernel-isolation is judged
};

// The checks that need no cluster. A required one that does is NotChecked.
Evidence VerifyHere(const VerifyOptions& options);

// Fails unless two runs agree.
Result<Evidence> SettledEvidence();

// `proofbox-guard verify`. Gives its exit status.
int PrintVerification(const VerifyOptions& options, bool as_json);

}  // namespace proofbox::guard
