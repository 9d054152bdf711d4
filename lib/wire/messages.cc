#include "lib/wire/messages.h"

#include "lib/wire/json_forms.h"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

template <class T>
struct nlohmann::adl_serializer<std::shared_ptr<const T>> {
  static void to_json(json& out, const std::shared_ptr<const T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::shared_ptr<const T>& value) {
    value = in.is_null() ? nullptr : std::make_shared<const T>(in.get<T>());
  }
};

template <class T>
struct nlohmann::adl_serializer<proofbox::Shared<T>> {
  static void to_json(json& out, const proofbox::Shared<T>& value) { out = *value; }
  static void from_json(const json& in, proofbox::Shared<T>& value) { value = in.get<T>(); }
};

namespace proofbox {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CheckResult, name, verdict, method, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(KernelView, boot_id, release, sign, architecture, rights, fields)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(GuardReport, pod_uid, instance, version, released, held_ms, kernel,
                                                checks, addresses, routes, witness_answered, dns, node_access, retest,
                                                witness_confirmed, dns_answers, direct_egress, local_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Arrivals, before, witness, after, control)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OutsideControl, reached, unreached)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Observation, report, arrivals, outside)

namespace wire {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Instructions, interval_ms, required, tools, authorities, relay_limit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BeginTest, pod_uid, workload_started, leaks, cut_off)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, report)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Decision, release, why, stored_leaks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CutOff, why, leaks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Retest, request)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeakNotice, id, paths)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PodRow, id, revision, pod, pod_uid, result, interval_ms, age_ms, conclusive_age_ms,
                                   leaks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Heartbeat::Entry, id, revision, pod, age_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Heartbeat, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RowClosed, id, pod)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RowAnswer, id, revision, state, why, stored_leaks, test_again, retest_request)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BreachedPods, pods)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ControlRequest, nonce)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PodOwner, pod, sandbox, uid, since)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PodOwners, owners, forget_others)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Replicas, pods)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Configure, configuration, proxy_login)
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
        // `proofbox/1` demands these members of a decision, though no guard acts on them.
        if constexpr (std::is_same_v<Body, Decision>)
          value.update({{"test_id", ""}, {"breach", false}, {"send_whole", false}});
        value["type"] = Body::kType;
        return Dump(value);
      },
      message);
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
