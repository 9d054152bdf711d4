#include "lib/api/resources.h"

#include <nlohmann/json.hpp>

#include "lib/base/units.h"

namespace proofbox {
namespace {

Workload ReadWorkload(const Json& object, bool wants_runner) {
  const Json& pod_template = At(object, "spec.podTemplate");
  const Json& claims = ListAt(object, "spec.volumeClaimTemplates");
  return {.pod_template = pod_template.is_null() ? "" : Dump(WithoutNullMembers(pod_template)),
          .claim_templates = claims.empty() ? "" : Dump(WithoutNullMembers(claims)),
          .runtime_class = TextAt(pod_template, "spec.runtimeClassName"),
          .policy_ref = TextAt(object, "spec.policyRef.name"),
          .runner = ReadRunnerSettings(At(object, "spec"), wants_runner),
          .runner_is_chosen = !At(object, "spec.runner").is_null()};
}

int CountAt(const Json& object, std::string_view path) { return static_cast<int>(IntegerAt(object, path)); }

Restarts ReadStoredRestarts(const Json& status) {
  Restarts restarts{CountAt(status, "restarts")};
  if (const Json& last = At(status, "lastRestart"); !last.is_null())
    restarts.last = {Cause{TextAt(last, "reason"), TextAt(last, "message")}};
  return restarts;
}

Json CauseOrNull(const std::optional<Cause>& cause) {
  return cause ? Json{{"reason", cause->reason}, {"message", cause->message}} : Json();
}

Json TimeOrNull(const std::optional<TimePoint>& time) { return time ? Json(FormatTime(*time)) : Json(); }

Json OrNull(const auto& value) { return value.empty() ? Json() : Json(value); }

}  // namespace

Sandbox ReadSandbox(const Json& object) {
  const Json& status = At(object, "status");
  const Json& evidence = At(status, "evidence");
  const std::string replacement = TextAt(object, "spec.podReplacementPolicy");
  return {.meta = ReadMeta(object),
          .pool_ref = TextAt(object, "spec.poolRef.name"),
          .workload = ReadWorkload(object, !At(object, "spec.command").is_null()),
          .own = ReadOwnSettings(At(object, "spec")),
          .service = IsTrueAt(object, "spec.service"),
          .suspended = TextAt(object, "spec.operatingMode") == "Suspended",
          .recreate = replacement.empty() ? std::nullopt : std::optional(replacement == "Recreate"),
          .ttl = ParseDuration(TextAt(object, "spec.ttl")),
          .ttl_after_finished = ParseDuration(TextAt(object, "spec.ttlAfterFinished")),
          .shutdown_time = ParseTime(TextAt(object, "spec.shutdownTime")),
          .delete_on_expiry = TextAt(object, "spec.shutdownPolicy") == "Delete",
          .status = {
              .conditions = ReadConditions(object),
              .pod_name = TextAt(status, "podName"),
              .pod_uid = TextAt(status, "podUID"),
              .pod_ips = StringsAt(status, "podIPs"),
              .node_name = TextAt(status, "nodeName"),
              .policy_name = TextAt(status, "policyName"),
              .launch = FromName<Launch>(TextAt(status, "launch")),
              .released_at = TextAt(status, "releasedAt"),
              .ready_at = ParseTime(TextAt(status, "readyAt")),
              .expires_at = ParseTime(TextAt(status, "expiresAt")),
              .evidence = evidence.is_null() ? std::nullopt : std::optional(KeptEvidence(ReadEvidence(evidence))),
              .exit_code = At(status, "exitCode").is_null() ? std::nullopt : std::optional(CountAt(status, "exitCode")),
              .command_pod_uid = TextAt(status, "commandPodUID"),
              .volume_claims = StringMapAt(status, "volumeClaims"),
              .service_fqdn = TextAt(status, "serviceFQDN"),
              .pod_replacements = CountAt(status, "podReplacements"),
              .restarts = ReadStoredRestarts(status)}};
}

SandboxPool ReadSandboxPool(const Json& object) {
  return {.meta = ReadMeta(object),
          .replicas = CountAt(object, "spec.replicas"),
          .workload = ReadWorkload(object, true),
          .status = {.conditions = ReadConditions(object),
                     .replicas = CountAt(object, "status.replicas"),
                     .ready_replicas = CountAt(object, "status.readyReplicas"),
                     .updated_replicas = CountAt(object, "status.updatedReplicas"),
                     .selector = TextAt(object, "status.selector")}};
}

SandboxPolicy ReadSandboxPolicy(const Json& object) {
  const Json& spec = At(object, "spec");
  return {.meta = ReadMeta(object),
          .spec = spec.is_null() ? "{}" : Dump(WithoutNullMembers(spec)),
          .conditions = ReadConditions(object)};
}

TimePoint FirstPossibleTraffic(const Sandbox& sandbox, TimePoint pod_released) {
  return std::max(sandbox.meta.created, std::min(pod_released, sandbox.status.ready_at.value_or(pod_released)));
}

Json ToJson(const SandboxStatus& status) {
  Json members = {{"conditions", ToJson(status.conditions)},
                  {"podName", OrNull(status.pod_name)},
                  {"podUID", OrNull(status.pod_uid)},
                  {"exitCode", status.exit_code ? Json(*status.exit_code) : Json()},
                  {"commandPodUID", OrNull(status.command_pod_uid)},
                  {"volumeClaims", OrNull(status.volume_claims)},
                  {"serviceFQDN", OrNull(status.service_fqdn)},
                  {"podReplacements", status.pod_replacements > 0 ? Json(status.pod_replacements) : Json()},
                  {"restarts", status.restarts.count > 0 ? Json(status.restarts.count) : Json()},
                  {"lastRestart", CauseOrNull(*status.restarts.last)},
                  {"podIPs", OrNull(status.pod_ips)},
                  {"nodeName", OrNull(*status.node_name)},
                  {"policyName", OrNull(*status.policy_name)},
                  {"launch", status.launch ? Json(NameOf(*status.launch)) : Json()},
                  {"releasedAt", OrNull(status.released_at)},
                  {"readyAt", TimeOrNull(status.ready_at)},
                  {"expiresAt", TimeOrNull(status.expires_at)},
                  {"evidence", status.evidence ? ToJson(status.evidence->Open()) : Json()}};
  std::erase_if(members.get_ref<Json::object_t&>(), [](const auto& member) { return member.second.is_null(); });
  return members;
}

Json ToJson(const PoolStatus& status) {
  return {{"conditions", ToJson(status.conditions)},
          {"replicas", status.replicas},
          {"readyReplicas", status.ready_replicas},
          {"updatedReplicas", status.updated_replicas},
          {"selector", status.selector}};
}

}  // namespace proofbox
