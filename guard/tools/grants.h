#pragma once

#include "guard/confine/grant.h"
#include "guard/tools/catalogue.h"

namespace proofbox::guard {

// Everything that the chosen tool may use: its listed paths, the system's, a few devices and `scratch`.
// Throws if a listed path is missing, or leads where the policy could not have named.
Grants GrantsOf(const Catalogue& catalogue, const std::string& scratch);

}  // namespace proofbox::guard
