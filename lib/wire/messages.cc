#include "lib/wire/messages.h"

#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"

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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CheckResult, name, verdict, method, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(KernelView, boot_id, release, sign, architecture, rights, fields)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(GuardReport, pod_uid, instance, version, released, held_ms, kernel,
                                                checks, addresses, routes, witness_answered, dns, node_access, retest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Arrivals, before, witness, after, control)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Observation, report, arrivals)

namespace wire {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ProbePlan, addresses, allowed_port, witness_port, before, witness,
                                                after, dns_server, dns_name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, report)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ControlRequest, nonce)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Observed, test_id, pod, observation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Decision, test_id, release, breach, why, send_whole)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Repeated, test_id, pod, digest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Instructions, interval_ms, required, tools, authorities)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CutOff, why)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Retest, pod, request)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Configure, configuration)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Configured, digest, missing_credentials)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Traffic, allowed, denied, failed, bytes_out, bytes_in)

namespace {

template <std::size_t Index = 0>
Message DecodeAs(const std::string& type, const Json& value) {
  if constexpr (Index == std::variant_size_v<Message>) {
    return Unknown{};
  } else {
    using Body = std::variant_alternative_t<Index, Message>;
    if (type != Body::kType) return DecodeAs<Index + 1>(type, value);
    if constexpr (std::is_empty_v<Body>) {
      return Body{};
    } else {
      return value.get<Body>();
    }
  }
}

}  // namespace

std::string Encode(const Message& message) {
  return std::visit(
      []<class Body>(const Body& body) {
        Json value;
        if constexpr (!std::is_empty_v<Body>) value = body;
        value["type"] = Body::kType;
        return Dump(value);
      },
      message);
}

std::string DigestOf(Observation observation) {
  observation.report.held_ms = 0;
  observation.report.released = false;
  return Digest({Dump(observation)});
}

Result<Message> Decode(std::string_view text) {
  const auto value = ParseJson(text);
  if (!value) return Fail("cannot read a message: ", value.error());
  try {
    return DecodeAs(TextAt(*value, "type"), *value);
  } catch (const std::exception& error) {
    return Fail("cannot read a message: ", error.what());
  }
}

}  // namespace wire
}  // namespace proofbox
