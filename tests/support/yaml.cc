#include "tests/support/yaml.h"

#include "lib/yaml/documents.h"

namespace proofbox {

Json Yaml(const std::string& text) {
  const auto documents = yaml::ReadDocuments(text);
  if (!documents) throw std::invalid_argument(documents.error().message);
  return documents->empty() ? Json() : *documents->front().value;
}

}  // namespace proofbox
