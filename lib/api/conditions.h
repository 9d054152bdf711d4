#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "lib/api/enum_names.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/base/shared_text.h"

namespace proofbox {

enum class Truth { kUnknown, kTrue, kFalse };
template <>
inline constexpr auto kNames<Truth> = std::to_array<std::string_view>({"Unknown", "True", "False"});

// Why something is as it is: a stable word from reasons.h, and a sentence for a person.
struct Cause {
  std::string reason;
  std::string message;

  bool operator==(const Cause&) const = default;
  std::strong_ordering operator<=>(const Cause&) const = default;
};

struct Condition {
  SharedText type;
  Truth status{};
  Shared<Cause> cause;
  TimePoint since;
  std::int64_t observed_generation = 0;

  bool operator==(const Condition&) const = default;
};

using Conditions = std::vector<Condition>;

inline constexpr const char* kAccepted = "Accepted";
inline constexpr const char* kContained = "Contained";
inline constexpr const char* kFinished = "Finished";
inline constexpr const char* kFrozen = "Frozen";
inline constexpr const char* kInForce = "InForce";
inline constexpr const char* kReady = "Ready";
inline constexpr const char* kSaved = "Saved";
inline constexpr const char* kSuspended = "Suspended";

const Condition* FindCondition(const Conditions& conditions, std::string_view type);
bool HasReason(const Conditions& conditions, std::string_view type, std::string_view reason);
bool IsTrue(const Conditions& conditions, std::string_view type);

// Adds or replaces the condition of this type. It keeps its earlier `since` unless its status changes.
void SetCondition(Conditions& conditions, Condition next);

Json ToJson(const Conditions& conditions);
Conditions ReadConditions(const Json& object);

}  // namespace proofbox
