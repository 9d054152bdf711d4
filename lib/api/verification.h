#pragma once

#include "lib/api/checks.h"
#include "lib/api/enum_names.h"
#include "lib/base/clock.h"

namespace proofbox {

enum class OnBreach { kStop, kReport };
template <>
inline constexpr auto kNames<OnBreach> = std::to_array<std::string_view>({"Stop", "Report"});

// A policy's `verification`.
struct VerificationRules {
  CheckNames require;
  Duration interval = 10s;
  OnBreach on_breach = OnBreach::kStop;
};

}  // namespace proofbox
