#include "gateway/mcp/denials.h"

#include "lib/api/audit_trail.h"
#include "lib/api/labels.h"
#include "lib/kube/resources.h"

namespace proofbox::gateway {
namespace {

constexpr std::size_t kLinesOfEachLog = 5000, kMostDenials = 100;

Json OutlineOfPod(const Json& pod) {
  const Json& statuses = ListAt(pod, "status.containerStatuses");
  return {{"name", TextAt(pod, "metadata.name")},
          {"policy", ValueOf(StringMapAt(pod, "metadata.annotations"), annotation::kPolicyName)},
          {"restarts", statuses.empty() ? 0 : IntegerAt(statuses[0], "restartCount")}};
}

Json Summarise(const AuditTrail& trail, bool has_long_log) {
  Json denials = Json::array(), gaps = trail.gaps;
  for (const Json& line : trail.lines) {
    if (TextAt(line, "decision") != "denied") continue;
    Json denial;
    for (const char* member : {"time", "method", "host", "port", "path", "reason"}) denial[member] = At(line, member);
    denials.push_back(WithoutNullMembers(denial));
  }
  if (has_long_log && !gaps.empty())
    gaps.push_back(Cat("only the last ", kLinesOfEachLog, " lines of each supervisor's log were read."));
  if (denials.size() > kMostDenials) {
    gaps.push_back(Cat(denials.size() - kMostDenials, " earlier denials are left out."));
    denials.erase(denials.begin(), denials.end() - kMostDenials);
  }
  return {{"denials", denials}, {"gaps", gaps}};
}

}  // namespace

Task<Json> ReadDenials(Context& context, Call& call, SandboxPtr sandbox) {
  const std::string& ns = sandbox->meta.key.ns;
  const std::string selector = Cat(label::kRole, "=", role::kSupervisor);
  const Json pods = co_await context.api.List(kube::kPods, ns, selector, OutlineOfPod);
  std::vector<SupervisorLogs> all;
  bool has_long_log = false;
  for (const Json& pod : pods) {
    if (TextAt(pod, "policy") != *sandbox->status.policy_name) continue;
    const ObjectKey name{ns, TextAt(pod, "name")};
    SupervisorLogs logs{name.name, IntegerAt(pod, "restarts")};
    logs.current = co_await context.api.ReadLog(name, kLinesOfEachLog, false);
    if (logs.restarts > 0) logs.previous = co_await context.api.ReadLog(name, kLinesOfEachLog, true);
    for (const auto* log : {&logs.current, &logs.previous}) {
      if (!*log) continue;
      call.Hold((*log)->size());
      has_long_log = has_long_log || static_cast<std::size_t>(std::ranges::count(**log, '\n')) >= kLinesOfEachLog;
    }
    all.push_back(std::move(logs));
  }
  std::function<Json()> summarise = [sandbox, has_long_log, logs = std::move(all)] {
    const auto trail = AssembleAudit(sandbox->meta.key.name, *sandbox, logs);
    if (!trail) throw Refusal(kInternal, trail.error());
    return Summarise(*trail, has_long_log);
  };
  co_return co_await call.Compute(SIZE_MAX, std::move(summarise));
}

}  // namespace proofbox::gateway
