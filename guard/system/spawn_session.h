#pragma once

#include <sys/resource.h>

#include <array>

#include "guard/system/calls.h"
#include "guard/tools/program.h"

namespace proofbox::guard {

// Starts a program, given by its path, in a session of its own with default signals and only these descriptors. It uses
// posix_spawn, since under gVisor a fork's copy of the address space costs as much as the rest of a short command.
Result<pid_t> SpawnSession(const Program& program, const std::string& folder, const std::array<Descriptor, 3>& streams,
                           const rlimit& descriptor_limit);

}  // namespace proofbox::guard
