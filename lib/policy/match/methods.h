#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/base/result.h"

namespace proofbox::policy {

// A set of HTTP methods, a bit each. One more bit stands for all those that a rule cannot name.
using Methods = std::uint32_t;

inline constexpr const char* kWebSocket = "WEBSOCKET";

Methods EveryMethod();
Methods WritingMethods();

// The one bit of a request's method, in any case.
Methods MethodOf(std::string_view name);

// What a rule means by a name: GET includes HEAD.
Result<Methods> ParseMethod(std::string_view written);

std::vector<std::string> NamesOf(Methods methods);

}  // namespace proofbox::policy
