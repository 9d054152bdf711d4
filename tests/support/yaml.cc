#include "tests/support/yaml.h"

#include <yaml-cpp/yaml.h>

namespace proofbox {
namespace {

Json Convert(const YAML::Node& node) {
  if (node.IsNull()) return nullptr;
  if (node.IsScalar()) {
    const Json value = Json::parse(node.Scalar(), nullptr, false);
    return node.Tag() == "!" || value.is_discarded() ? Json(node.Scalar()) : value;
  }
  Json out = node.IsMap() ? Json::object() : Json::array();
  for (const auto& child : node) {
    if (node.IsMap()) {
      out[child.first.Scalar()] = Convert(child.second);
    } else {
      out.push_back(Convert(child));
    }
  }
  return out;
}

}  // namespace

Json Yaml(const std::string& text) { return Convert(YAML::Load(text)); }

}  // namespace proofbox
