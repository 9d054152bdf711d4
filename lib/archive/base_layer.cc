#include "lib/archive/base_layer.h"

#include "lib/base/system.h"

namespace proofbox::archive {

// A line with the names and three numbers, and then the index as it lies in memory. It never leaves its pod.
BaseLayer BaseLayer::Read(const std::string& path) {
  const std::string content = ReadFile(path).value_or("");
  const std::string_view line = std::string_view(content).substr(0, content.find('\n'));
  const auto words = Split(line, ' ');
  if (words.size() != 5 || line.size() == content.size()) return {};
  const std::string_view hashes = std::string_view(content).substr(line.size() + 1);
  BaseLayer base{std::string(words[0]), std::string(words[1]), Index(hashes.size() / sizeof(Index::value_type)),
                 ParseUnsigned(words[2]).value_or(0), ParseUnsigned(words[3]).value_or(0)};
  if (ParseUnsigned(words[4]) != base.index.size()) return {};
  hashes.copy(reinterpret_cast<char*>(base.index.data()), base.index.size() * sizeof(Index::value_type));
  return base;
}

Result<> BaseLayer::Write(const std::string& path) const {
  const std::string_view hashes(reinterpret_cast<const char*>(index.data()), index.size() * sizeof(Index::value_type));
  return ReplaceFile(path, Cat(name, " ", latest, " ", digest, " ", bytes_since, " ", index.size(), "\n", hashes),
                     Outlasts::kProcess);
}

}  // namespace proofbox::archive
