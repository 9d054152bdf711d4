#pragma once

#include <cstdint>

// A pod's workspace on standard output and input, as lib/wire/workspace.h has it. Each gives whether it succeeded.
namespace proofbox::archiver {

bool Save(std::uint64_t limit);
bool Restore(std::uint64_t bytes);

}  // namespace proofbox::archiver
