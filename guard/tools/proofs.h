#pragma once

#include "lib/api/tool.h"
#include "lib/base/result.h"

namespace proofbox::guard {

enum class FileConfinement { kLandlock, kMounts };

// Runs every check that the tool needs, here and with these rights. Gives the way to confine its files that
// worked, or names the check that is not Enforced.
Result<FileConfinement> ProveRestrictions(const Tool& tool);

}  // namespace proofbox::guard
