#pragma once

#include "lib/base/json.h"

namespace proofbox::yaml {

// One document, which kubectl reads back as the same value.
std::string Write(const Json& value);

}  // namespace proofbox::yaml
