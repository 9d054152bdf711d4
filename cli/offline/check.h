#pragma once

#include "cli/console.h"
#include "cli/offline/manifests.h"
#include "lib/policy/boundary.h"
#include "lib/policy/finding.h"

namespace proofbox::cli {

// Admission without a cluster. `of_chart` has no boundaries.
int Check(const Manifests& manifests, const policy::Bounds& of_chart, const Console& console);

// What the API server itself would refuse of an object that is meant for Proofbox.
policy::Findings CheckEnvelope(const Json& object);

}  // namespace proofbox::cli
