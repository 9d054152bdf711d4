#pragma once

#include "lib/policy/match/letters.h"

namespace proofbox::policy {

inline constexpr std::size_t kLongestPath = 8192;
inline constexpr std::size_t kLongestPattern = 1024;

// A request's path, without its query or a trailing slash. The root has no letters.
struct Path {
  Letters letters;
  Trigrams trigrams;

  static Result<Path> Parse(std::string_view written);
  static Path Of(Letters letters);
  std::string ToString() const;
};

// Servers disagree on whether %2F separates segments, so a path must pass in both readings.
enum class Reading : std::uint8_t { kAsLetter, kAsSlash };

class PathPattern {
 public:
  static Result<PathPattern> Parse(std::string_view written);

  const Letters& tokens(Reading reading) const {
    return reading == Reading::kAsSlash && has_encoded_slash() ? with_slashes_ : tokens_;
  }
  bool has_encoded_slash() const { return !with_slashes_.empty(); }

  // A deny ignores case, escaping and `;parameters`.
  bool Matches(const Path& path, Reading reading, bool as_deny) const;

  // Quick tests, which say yes when in doubt. They hold for denies, and for both readings if `encoded_slashes`.
  bool MayMatch(const Path& path) const { return (trigrams_ & path.trigrams) == trigrams_; }
  bool MayOverlap(const PathPattern& other, bool encoded_slashes) const;

 private:
  Letters tokens_;
  Letters with_slashes_;
  Trigrams trigrams_;
};

}  // namespace proofbox::policy
