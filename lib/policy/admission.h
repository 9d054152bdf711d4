#pragma once

#include "lib/api/resources.h"
#include "lib/policy/finding.h"

namespace proofbox::policy {

// Every reason to refuse the object. The webhook asks this, and the operator asks again before it acts.
Findings Review(Kind kind, const Json& object, const Waivers& waivers = {});

}  // namespace proofbox::policy
