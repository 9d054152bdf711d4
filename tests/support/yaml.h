#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "lib/base/json.h"

namespace proofbox {

// JSON from YAML, which needs fewer quotes. A quoted scalar is always a string.
Json Yaml(const std::string& text);

}  // namespace proofbox
