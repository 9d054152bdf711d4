#include "operator/sandbox/slow_start.h"

#include "lib/api/reasons.h"

namespace proofbox {
namespace {

constexpr Duration kUsualSetup = 10s;
constexpr Duration kLongestWaitForFirstTest = 45s;

bool IsNew(const Pod& pod) { return !pod.verdict && pod.phase == Phase::kActive && !pod.meta.deleting; }

}  // namespace

bool IsSetupOverdue(const Pod& pod, TimePoint now) {
  return IsNew(pod) && pod.setup_began_at && now >= *pod.setup_began_at + kUsualSetup;
}

SlowStart ExplainSlowStart(const Pod& pod, const PodFacts& facts) {
  if (!IsNew(pod)) return {};
  if (pod.setup_began_at) {
    const std::string warning = ValueOf(facts.setup_warnings, pod.meta.uid);
    if (warning.empty()) return {.look_again = facts.now + kUsualSetup};
    return {Cause{reason::kPodSetupFailed, "The kubelet cannot set the pod up. " + warning}, facts.now + kUsualSetup};
  }
  const auto silence = facts.silent_since.find(pod.meta.uid);
  if (silence == facts.silent_since.end() || facts.supervisor_problem) return {};
  if (const TimePoint due = silence->second + kLongestWaitForFirstTest; facts.now < due) return {.look_again = due};
  return {
      Cause{reason::kSupervisorUnreachable,
            "The guard is running and so is its supervisor, but no test has arrived. The guard's log says whether it "
            "reaches the supervisor's Service. Under Cilium without kube-proxy, gVisor and Kata pods reach no Service "
            "until you set socketLB.hostNamespaceOnly=true."}};
}

}  // namespace proofbox
