#pragma once

#include <compare>
#include <string>
#include <vector>

#include "lib/api/checks.h"
#include "lib/api/enum_names.h"
#include "lib/base/json.h"

namespace proofbox {

// The first is the default, so that what was never set or cannot be read does not pass.
enum class Verdict { kNotChecked, kEnforced, kAbsent, kNotPermitted, kNoEffect };
template <>
inline constexpr auto kNames<Verdict> = std::to_array<std::string_view>({"NotChecked", "Enforced", "Absent",
                                                                         "NotPermitted", "NoEffect"});

enum class Method { kReadback, kPaired, kWitnessed };
template <>
inline constexpr auto kNames<Method> = std::to_array<std::string_view>({"Readback", "Paired", "Witnessed"});

struct CheckResult {
  std::string name;
  Verdict verdict{};
  Method method{};
  bool required = false;
  std::string detail;

  // "landlock is Absent: ..."
  std::string ToString() const;
  bool operator==(const CheckResult&) const = default;
  std::strong_ordering operator<=>(const CheckResult&) const = default;
};

struct Evidence {
  std::string checked_at;
  StringMap valid_for;
  std::vector<CheckResult> checks;
  std::vector<std::string> kernel_fields;

  bool operator==(const Evidence&) const = default;
};

Json ToJson(const CheckResult& result);
Json ToJson(const Evidence& evidence);
CheckResult ReadCheckResult(const Json& value);
Evidence ReadEvidence(const Json& value);

}  // namespace proofbox
