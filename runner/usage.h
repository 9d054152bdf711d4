#pragma once

#include "lib/base/json.h"

namespace proofbox::guard {

// What the container's processes use, and how large the files below `folders` are. It takes a tenth of a second.
Json MeasureUsage(const std::vector<std::string>& folders);

}  // namespace proofbox::guard
