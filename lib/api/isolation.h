#pragma once

#include <set>
#include <string>
#include <vector>

#include "lib/api/enum_names.h"

namespace proofbox {

enum class Isolation { kSharedKernel, kGvisor, kKata };
template <>
inline constexpr auto kNames<Isolation> = std::to_array<std::string_view>({"SharedKernel", "gVisor", "Kata"});

// Of names that are known.
inline std::set<Isolation> IsolationsNamed(const std::vector<std::string>& names) {
  std::set<Isolation> named;
  for (const std::string& name : names) named.insert(FromName<Isolation>(name).value());
  return named;
}

}  // namespace proofbox
