#pragma once

#include "cli/console.h"
#include "cli/manifests.h"
#include "lib/policy/finding.h"

namespace proofbox::cli {

// Admission without a cluster. `waivers` stands for the chart's.
int Check(const Manifests& manifests, const policy::Waivers& waivers, const Console& console);

// What the API server itself would refuse of an object that is meant for Proofbox.
policy::Findings CheckEnvelope(const Json& object);

}  // namespace proofbox::cli
