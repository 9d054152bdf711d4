#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/api/enum_names.h"
#include "lib/base/clock.h"

namespace proofbox {

enum class ToolNetwork { kNone, kSupervisor };
template <>
inline constexpr auto kNames<ToolNetwork> = std::to_array<std::string_view>({"None", "Supervisor"});

struct ToolLimits {
  std::optional<std::uint64_t> memory, cpu_seconds, processes, file_size;
  std::optional<Duration> timeout;
};

// The rights of a command under `guard run`.
struct Tool {
  std::string name;
  std::vector<std::string> read, write;  // absolute and normal, with no trailing slash
  bool system_paths = true;
  ToolNetwork network{};
  ToolLimits limits;
};

}  // namespace proofbox
