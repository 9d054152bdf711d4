#include "lib/api/checks.h"

#include <algorithm>

#include "lib/base/text.h"

namespace proofbox::check {

bool IsKnown(std::string_view name) {
  return std::ranges::count(kOfCluster, name) + std::ranges::count(kOfGuard, name) > 0;
}

std::string Names() { return Cat(Join(kOfCluster, ", "), ", ", Join(kOfGuard, ", ")); }

}  // namespace proofbox::check
