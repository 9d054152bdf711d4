#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/clock.h"

namespace proofbox {

// As Kubernetes writes a duration: 90s, 1m30s, 1.5h or 500ms.
std::optional<Duration> ParseDuration(std::string_view text);

// In the largest unit that divides it.
std::string FormatDuration(Duration duration);

// A Kubernetes quantity of bytes: 1000, 500M, 512Mi or 1.5Gi.
std::optional<std::uint64_t> ParseBytes(std::string_view text);

// The same, or one of cores, such as 2 or 500m.
std::optional<double> ParseQuantity(std::string_view text);

}  // namespace proofbox
