#pragma once

#include "lib/api/enum_names.h"

namespace proofbox {

enum class Isolation { kSharedKernel, kGvisor, kKata };
template <>
inline constexpr auto kNames<Isolation> = std::to_array<std::string_view>({"SharedKernel", "gVisor", "Kata"});

}  // namespace proofbox
