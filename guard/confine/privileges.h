#pragma once

// Both are inherited, cannot be undone, and throw.
namespace proofbox::guard {

void ForbidNewPrivileges();

// Forbids new privileges too, or root would get its capabilities back at the next exec.
void DropCapabilities();

}  // namespace proofbox::guard
