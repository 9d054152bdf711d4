#pragma once

#include <string>
#include <tl/expected.hpp>

#include "lib/base/text.h"

namespace proofbox {

// A value, or a sentence for a person that says what went wrong.
template <class T = void>
using Result = tl::expected<T, std::string>;

template <class... Parts>
tl::unexpected<std::string> Fail(const Parts&... parts) {
  return tl::unexpected(Cat(parts...));
}

}  // namespace proofbox
