#pragma once

// The JSON of the values that messages hold, for source files that write or read it. No other header includes this one.

#include <nlohmann/json.hpp>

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

namespace proofbox {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(OpenPaths, witness, dns, node, outside)

namespace wire {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(OutsideTarget, name, address, port, connect_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ProbePlan, addresses, allowed_port, witness_port, before, witness,
                                                after, dns_server, dns_name, other_dns_servers, outside)

}  // namespace wire
}  // namespace proofbox
