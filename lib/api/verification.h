#pragma once

#include "lib/api/checks.h"
#include "lib/api/enum_names.h"
#include "lib/base/clock.h"

namespace proofbox {

enum class OnBreach { kStop, kReport };
template <>
inline constexpr auto kNames<OnBreach> = std::to_array<std::string_view>({"Stop", "Report"});

enum class OnStale { kFreeze, kReport };
template <>
inline constexpr auto kNames<OnStale> = std::to_array<std::string_view>({"Freeze", "Report"});

// A policy's `verification`.
struct VerificationRules {
  CheckNames require;
  Duration interval = 10s;
  OnBreach on_breach = OnBreach::kStop;
  OnStale on_stale = OnStale::kFreeze;
  Duration stale_after = 2min;  // at least three intervals
  Duration save_timeout = 30s;  // after a breach
};

}  // namespace proofbox
