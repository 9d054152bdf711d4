#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/yaml/documents.h"

namespace proofbox::yaml {

// A node as it is written. An alias shares its anchor's node.
struct Node {
  enum class Kind { kNull, kPlain, kString, kList, kMap };
  Kind kind{};
  int line = 0;
  std::string text;
  std::vector<std::shared_ptr<const Node>> children;  // of a map: key, value, key, value
};

using NodePtr = std::shared_ptr<const Node>;

// One root for each document. Throws a Problem.
std::vector<NodePtr> ParseTrees(const std::string& text);

// What an unquoted scalar means in YAML 1.1, which kubectl reads.
Json PlainValue(const std::string& text);

}  // namespace proofbox::yaml
