#pragma once

#include <bitset>
#include <compare>
#include <cstdint>
#include <string>

#include "lib/base/result.h"

// The alphabet of paths.
namespace proofbox::policy {

// A character that a URL may hold as it is, or kEscaped plus a byte that is written %XX.
using Letter = char16_t;
using Letters = std::u16string;

inline constexpr Letter kEscaped = 0x100;
inline constexpr Letter kEncodedSlash = kEscaped | '/';
inline constexpr Letter kStar = 0x200;         // in a pattern: any letters within a segment
inline constexpr Letter kAnySegments = 0x201;  // in a pattern: any segments, each with the slash before it

constexpr bool IsSeparator(Letter letter) { return letter == '/' || letter == kEncodedSlash; }

// What a deny sees of a letter: neither its case, nor whether it was escaped.
constexpr char Fold(Letter letter) {
  const auto byte = static_cast<char>(letter & 0xff);
  return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
}

// Gives each letter one spelling: unreserved characters are decoded, and those that a URL may not hold are escaped.
Result<Letters> ReadLetters(std::string_view written);
std::string WriteLetters(const Letters& letters);

// Follows a path letter by letter, and refuses the empty and dot segments that a server might resolve.
class SegmentScanner {
 public:
  bool Advance(Letter letter);
  bool at_root() const { return state_ == State::kRoot; }
  bool after_encoded_slash() const { return state_ == State::kAfterEncodedSlash; }
  bool may_end() const { return at_root() || after_encoded_slash() || state_ == State::kInName; }
  auto operator<=>(const SegmentScanner&) const = default;

 private:
  enum class State : std::uint8_t { kRoot, kAfterSlash, kAfterEncodedSlash, kDot, kDotDot, kInName };
  State state_ = State::kRoot;
};

// A digest of the runs of plain letters. A pattern can match only a path that has all of its bits.
using Trigrams = std::bitset<256>;
Trigrams TrigramsOf(const Letters& letters);

}  // namespace proofbox::policy
