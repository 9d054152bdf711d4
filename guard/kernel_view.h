#pragma once

#include <string_view>

#include "lib/evidence/observation.h"

namespace proofbox::guard {

// The sandbox runtime that shows itself in a kernel's log or command line, neither of which a pod's spec can set.
Isolation RuntimeSign(std::string_view kernel_log, std::string_view command_line);

KernelView LookAtKernel();

}  // namespace proofbox::guard
