#pragma once

#include "guard/confine/grant.h"

namespace proofbox::guard {

// The kernel's Landlock version, or zero.
int LandlockVersion();

// Before this version, Landlock lets a process truncate any file by its name.
inline constexpr int kLandlockGuardsTruncation = 3;

// Leaves this process and its descendants the grants, their standard streams, shared memory that they can name,
// and the harmless parts of /proc. Throws.
void ConfineWithLandlock(const Grants& grants);

}  // namespace proofbox::guard
