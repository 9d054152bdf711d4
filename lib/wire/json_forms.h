#pragma once

// The JSON of the values that messages hold, for source files that write or read it. No other header includes this one.

#include <nlohmann/json.hpp>
#include <variant>

#include "lib/wire/assignment.h"
#include "lib/wire/guard_messages.h"

template <proofbox::NamedEnum Enum>
struct nlohmann::adl_serializer<Enum> {
  static void to_json(json& out, Enum value) { out = proofbox::NameOf(value); }
  static void from_json(const json& in, Enum& value) {
    const auto name = in.get<std::string>();
    const auto known = proofbox::FromName<Enum>(name);
    if (!known) throw std::invalid_argument("unknown name " + proofbox::Quote(name));
    value = *known;
  }
};

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

namespace proofbox {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(OpenPaths, witness, dns, node, outside)

namespace wire {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(OutsideTarget, name, address, port, connect_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ProbePlan, addresses, allowed_port, witness_port, before, witness,
                                                after, dns_server, dns_name, other_dns_servers, outside)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CommandResult, exit_code, detail)

// A message, with its name in the member `type`.
template <class Body>
Json WithType(const Body& body) {
  Json value;
  if constexpr (!std::is_empty_v<Body>) value = body;
  value["type"] = Body::kType;
  return value;
}

template <class Message, std::size_t Index = 0>
Message ReadAs(const std::string& type, const Json& value) {
  if constexpr (Index == std::variant_size_v<Message>) {
    return {};
  } else {
    using Body = std::variant_alternative_t<Index, Message>;
    if constexpr (std::is_empty_v<Body>) {
      if (type == Body::kType) return Body{};
    } else if constexpr (requires { Body::kType; }) {
      if (type == Body::kType) return value.get<Body>();
    }
    return ReadAs<Message, Index + 1>(type, value);
  }
}

// The reverse, for a variant of messages. A type that it lacks gives its first alternative.
template <class Message>
Result<Message> DecodeByType(std::string_view text) {
  const auto value = ParseJson(text);
  if (!value) return Fail("cannot read a message: ", value.error());
  try {
    return ReadAs<Message>(TextAt(*value, "type"), *value);
  } catch (const std::exception& error) {
    return Fail("cannot read a message: ", error.what());
  }
}

}  // namespace wire
}  // namespace proofbox
