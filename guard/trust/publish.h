#pragma once

#include <string>

#include "lib/base/result.h"

namespace proofbox::guard {

// Writes what the workload's clients trust, in their formats: these authorities, and the public roots of the guard's
// image.
Result<> PublishTrust(const std::string& authorities);

}  // namespace proofbox::guard
