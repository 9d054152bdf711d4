#pragma once

#include <array>
#include <optional>

#include "lib/base/json.h"

namespace proofbox {

// What a Sandbox's `resources` can set.
inline constexpr std::array kSizedResources = {"cpu", "memory", "ephemeral-storage"};

// Of a Kubernetes quantity, which is a string or a number.
std::string QuantityText(const Json& quantity);
std::optional<double> ReadQuantity(const Json& quantity);

}  // namespace proofbox
