#include "lib/yaml/write.h"

#include <yaml-cpp/emitter.h>

#include <nlohmann/json.hpp>

#include "lib/yaml/tree.h"

namespace proofbox::yaml {
namespace {

void EmitText(YAML::Emitter& out, const std::string& text) {
  const bool plain = !text.empty() && (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '/');
  if (!plain || PlainValue(text) != text || text.find_first_of("*?:\n") != std::string::npos) out << YAML::DoubleQuoted;
  out << text;
}

void Emit(YAML::Emitter& out, const Json& value) {
  if (value.is_string()) return EmitText(out, value.get<std::string>());
  if (!value.is_structured()) {
    value.is_null() ? out << YAML::Null : out << Dump(value);
    return;
  }
  if (value.empty() || (value.is_array() && !value[0].is_structured())) out << YAML::Flow;
  out << (value.is_array() ? YAML::BeginSeq : YAML::BeginMap);
  for (const auto& [key, member] : value.items()) {
    if (value.is_object()) EmitText(out, key);
    Emit(out, member);
  }
  out << (value.is_array() ? YAML::EndSeq : YAML::EndMap);
}

}  // namespace

std::string Write(const Json& value) {
  YAML::Emitter out;
  Emit(out, value);
  return std::string(out.c_str()) + "\n";
}

}  // namespace proofbox::yaml
