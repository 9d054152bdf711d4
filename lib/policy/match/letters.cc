#include "lib/policy/match/letters.h"

#include <charconv>

namespace proofbox::policy {
namespace {

bool IsUnreserved(unsigned char c) {
  return (c < 128 && std::isalnum(c) != 0) || c == '-' || c == '.' || c == '_' || c == '~';
}

bool IsReserved(char c) { return std::string_view("/:@!$&'()*+,;=").find(c) != std::string_view::npos; }

}  // namespace

Result<Letters> ReadLetters(std::string_view written) {
  Letters letters;
  for (std::size_t i = 0; i < written.size(); ++i) {
    auto byte = static_cast<unsigned char>(written[i]);
    if (byte == '?' || byte == '#') return Fail("it has a query or a fragment, and those are not matched");
    if (byte == '\\') return Fail("it has a backslash");
    if (byte < ' ' || byte == 127) return Fail("it has a control character");
    const bool escaped = byte == '%';
    if (escaped) {
      const std::string_view digits = written.substr(i + 1, 2);
      const char* end = std::from_chars(digits.begin(), digits.end(), byte, 16).ptr;
      if (end - digits.begin() != 2) return Fail("it has a % without two hexadecimal digits");
      if (byte == 0) return Fail("it has %00");
      i += 2;
    }
    const bool plain = IsUnreserved(byte) || (!escaped && IsReserved(static_cast<char>(byte)));
    letters.push_back(plain ? byte : kEscaped | byte);
  }
  return letters;
}

std::string WriteLetters(const Letters& letters) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string text;
  for (const Letter letter : letters) {
    if (letter < kEscaped) {
      text += static_cast<char>(letter);
    } else {
      text += {'%', kDigits[letter >> 4 & 15], kDigits[letter & 15]};
    }
  }
  return text;
}

bool SegmentScanner::Advance(Letter letter) {
  if (IsSeparator(letter)) {
    if (state_ != State::kInName && !(at_root() && letter == '/')) return false;
    state_ = letter == '/' ? State::kAfterSlash : State::kAfterEncodedSlash;
    return true;
  }
  if (state_ == State::kInName) return true;
  // Some servers drop `;parameters` first, and then "..;x" is a dot segment.
  if (at_root() || Fold(letter) == ';') return false;
  if (letter != '.' || state_ == State::kDotDot) {
    state_ = State::kInName;
  } else {
    state_ = state_ == State::kDot ? State::kDotDot : State::kDot;
  }
  return true;
}

Trigrams TrigramsOf(const Letters& letters) {
  Trigrams trigrams;
  std::uint32_t window = 0;
  const auto add = [&trigrams](std::uint32_t gram) { trigrams.set(gram * 0x9e3779b1 >> 24); };
  for (const Letter letter : letters) {
    if (IsSeparator(letter) || letter >= kStar) {
      window = 0;
      continue;
    }
    window = (window << 8 | static_cast<unsigned char>(Fold(letter))) & 0xffffff;
    add(window & 0xff);  // so that a run too short for a trigram counts too
    if (window > 0xffff) add(window);
  }
  return trigrams;
}

}  // namespace proofbox::policy
