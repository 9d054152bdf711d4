#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace proofbox {

// Every byte as %XX, but for ASCII letters, digits and those in `kept`.
std::string PercentEncoded(std::string_view text, std::string_view kept = "-._~");

// Nothing if a % is not followed by two hex digits.
std::optional<std::string> PercentDecoded(std::string_view text);

}  // namespace proofbox
