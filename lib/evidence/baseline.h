#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/api/evidence.h"

namespace proofbox {

// What a kernel's answers depend on. Evidence is compared only with a baseline of the same state.
struct BaselineState {
  std::string runtime, architecture, rights;

  std::string Name() const;
  bool operator==(const BaselineState&) const = default;
};

struct Baseline {
  BaselineState state;
  std::map<std::string, Verdict> checks;
  std::set<std::string> kernel_fields;

  bool operator==(const Baseline&) const = default;
};

Result<Baseline> BaselineOf(const Evidence& evidence);

std::string FormatBaseline(const Baseline& baseline);
Result<Baseline> ParseBaseline(std::string_view text);

enum class Drift { kNew, kChanged, kUnjudged, kWeakened, kDropped };
template <>
inline constexpr auto kNames<Drift> = std::to_array<std::string_view>({"new", "changed", "unjudged", "weakened",
                                                                       "dropped"});

struct Difference {
  Drift drift{};
  std::string key;  // a check's or a field's name
  std::string from, to;

  // Whether recording it gives up something that the baseline held.
  bool is_loss() const { return drift >= Drift::kUnjudged; }
};

std::vector<Difference> Compare(const Baseline& recorded, const Baseline& now);

}  // namespace proofbox
