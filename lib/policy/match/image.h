#pragma once

#include <string>
#include <vector>

#include "lib/base/result.h"

namespace proofbox::policy {

// An image's name as a node reads it, so that python:3.12 is docker.io/library/python:3.12.
struct ImageName {
  std::string repository;   // with its registry
  std::string tag, digest;  // each may be empty

  static Result<ImageName> Parse(std::string_view written);
  std::string ToString() const;
  bool operator==(const ImageName&) const = default;
};

// One repository, with any tag or only one; or those whose names start alike. `*` stands for the rest of a segment, and
// `**` for any number of segments. Either comes last, and the registry is spelled out.
struct ImagePattern {
  enum class Wildcard { kNone, kSegment, kSegments };
  ImageName start;
  Wildcard wildcard{};

  static Result<ImagePattern> Parse(std::string_view written);
  bool Matches(const ImageName& image) const { return Covers({image}); }
  bool Covers(const ImagePattern& other) const;
  // An image that it matches and that none of the others does, if it finds one.
  std::string ExampleOutside(const std::vector<ImagePattern>& others) const;
};

}  // namespace proofbox::policy
