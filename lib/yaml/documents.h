#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/base/json.h"

// Manifests as kubectl would read them, with the line of each field.
namespace proofbox::yaml {

inline constexpr std::size_t kLargestFile = 8 << 20;
inline constexpr std::size_t kMostValues = 500'000;  // in one file, with its aliases expanded
inline constexpr std::size_t kMostText = 32 << 20;   // likewise

struct Document {
  std::shared_ptr<const Json> value;
  std::map<std::string, int, std::less<>> lines;  // by field path

  // The line of a field, or of the nearest thing around it that is written down.
  int LineOf(std::string_view path) const;
};

struct Problem {
  int line = 0;
  std::string message;
};

// Takes YAML or JSON. Empty documents are left out, and a List gives its items. A key that is repeated is an error.
tl::expected<std::vector<Document>, Problem> ReadDocuments(const std::string& text);

// From a file, or from standard input for "-". A problem with the file as a whole has line 0.
tl::expected<std::vector<Document>, Problem> ReadDocumentsFrom(const std::string& path);

}  // namespace proofbox::yaml
