#include "tests/simulation/auditor.h"

#include "lib/api/reasons.h"
#include "operator/model/names.h"
#include "operator/model/pod.h"
#include "tests/simulation/leader.h"

namespace proofbox::simulation {
namespace {

void Require(bool holds, std::string_view what, const Json& subject) {
  if (!holds)
    throw std::logic_error(Cat(what, ": ", Dump(At(subject, "metadata")), " ", Dump(At(subject, "status.conditions"))));
}

bool IsAnnounced(const Json& sandbox) { return !TextAt(sandbox, "status.releasedAt").empty(); }

bool IsGivingUpItsPod(const Json& sandbox) {
  const Conditions conditions = ReadConditions(sandbox);
  return HasReason(conditions, kReady, reason::kReplacing) || HasReason(conditions, kReady, reason::kSuspending) ||
         HasReason(conditions, kReady, reason::kSuspended);
}

}  // namespace

std::vector<Object> Auditor::PodsOf(const Json& owner) {
  std::vector<Object> pods;
  for (const auto& [name, pod] : api_.All("pods")) {
    if (TextAt(OwnerOf(*pod), "uid") == UidOf(owner)) pods.push_back(pod);
  }
  return pods;
}

Object Auditor::SandboxOwning(const Json& object) {
  const Object sandbox = api_.Find("sandboxes", TextAt(OwnerOf(object), "name"));
  return sandbox && UidOf(*sandbox) == TextAt(OwnerOf(object), "uid") ? sandbox : nullptr;
}

void Auditor::OnRelease(const std::string& pod, const std::string& uid, bool leaked) {
  const Object stored = api_.Find("pods", pod);
  if (!stored || UidOf(*stored) != uid) return;
  const auto verdict = ReadPod(*stored, Key()).verdict;
  Require(!leaked, "1: a pod whose probe leaked was released", *stored);
  Require(verdict && !verdict->released_at.empty(), "1: a pod was released before its verdict was stored", *stored);
  released_.insert(uid);
}

void Auditor::OnChange(const std::string& plural, const Change& change, bool by_operator) {
  const Json& object = change.after ? *change.after : *change.before;
  if (plural == "pods") OnPod(change, by_operator);
  if (plural == "sandboxes" && change.after) OnSandbox(change.before.get(), object);
  if (plural == "sandboxpools" && by_operator && !At(object, "spec.autoscale").is_null()) {
    Require(IntegerAt(object, "status.desiredReplicas") <= IntegerAt(object, "spec.autoscale.max"),
            "a pool chose more than its max", object);
  }
  if (plural == "persistentvolumeclaims" && !change.after) {
    for (const auto& [name, sandbox] : api_.All("sandboxes")) {
      Require(TextAt(*sandbox, "status.volumeClaims.work") != NameOf(object), "a Sandbox lost its volume", *sandbox);
    }
  }
  if (plural != "networkpolicies") return;
  Require(change.after || NameOf(object) != kDenyAllName, "4: the deny-all NetworkPolicy went", object);
  if (StringMapAt(object, "spec.podSelector.matchLabels")[label::kRole] != role::kSandbox) return;
  for (const Json& rule : ListAt(object, "spec.egress")) {
    Require(StringMapAt(rule.at("to").at(0), "podSelector.matchLabels")[label::kRole] == role::kSupervisor,
            "4: a path opened", object);
  }
}

void Auditor::OnPod(const Change& change, bool by_operator) {
  const Json& pod = change.after ? *change.after : *change.before;
  Require(change.before || api_.Find("networkpolicies", kDenyAllName), "4: a pod came before the deny-all", pod);
  if (ReadPod(pod, Key()).has_passed()) passed_.insert(UidOf(pod));
  const std::string owner = TextAt(OwnerOf(pod), "kind") == "Sandbox" ? TextAt(OwnerOf(pod), "uid") : "";
  const std::string earlier = std::exchange(sandbox_of_pod_[UidOf(pod)], owner);
  Require(earlier.empty() || earlier == owner, "5: a pod left its Sandbox", pod);

  Require(StringMapAt(pod, "metadata.labels").contains(label::kUnclaimed) == owner.empty(),
          "the scale selector is wrong about a pod", pod);

  if (change.before && At(*change.before, "spec.containers") != At(pod, "spec.containers"))
    Require(earlier.empty() && !owner.empty(), "a pod's image changed other than by its claim", pod);

  const Object sandbox = SandboxOwning(pod);
  if (!sandbox) return;
  Require(two_writers || PodsOf(*sandbox).size() <= 1, "5: a Sandbox has two pods", *sandbox);
  const bool ended = change.before && !ReadMeta(*change.before).deleting && (!change.after || ReadMeta(pod).deleting);
  if (by_operator && ended && IsAnnounced(*sandbox) && TextAt(*sandbox, "status.podUID") == UidOf(pod)) {
    Require(IsGivingUpItsPod(*sandbox), "a claimed pod was deleted", *sandbox);
  }
}

void Auditor::OnSandbox(const Json* before, const Json& after) {
  const std::string pod = TextAt(after, "status.podUID");
  if (IsTrue(ReadConditions(after), kReady)) {
    const Object stored = api_.Find("pods", TextAt(after, "status.podName"));
    const bool is_there = stored && UidOf(*stored) == pod;
    // A one-pass pod's guard makes callers wait for a release that is on its way.
    const bool is_released =
        TextAt(after, "status.layout") == "OnePass" ? passed_.contains(pod) : released_.contains(pod);
    Require(is_released, "1: Ready with a pod that was not released", after);
    if (const std::string image = TextAt(after, "spec.image"); !image.empty() && is_there) {
      const Json& started = ListAt(*stored, "status.containerStatuses");
      Require(!started.empty() && started[1]["image"] == image, "Ready with another image than it asked for", after);
    }
    Require(sandbox_of_pod_[pod] == UidOf(after), "5: Ready with a pod that is not its own", after);
  }
  if (before == nullptr || !IsAnnounced(*before)) return;
  if (TextAt(*before, "status.podUID") != pod) {
    Require(pod.empty() && (IsGivingUpItsPod(*before) || IsGivingUpItsPod(after)), "5: another pod came silently",
            after);
  }
  Require(At(*before, "status.volumeClaims").empty() ||
              At(*before, "status.volumeClaims") == At(after, "status.volumeClaims"),
          "a Sandbox changed volumes", after);
}

void Auditor::CheckSettled() {
  for (const auto& [name, object] : api_.All("sandboxes")) {
    const Sandbox sandbox = ReadSandbox(*object);
    const Conditions& conditions = sandbox.status.conditions;
    if (!sandbox.snapshot_ref.empty() && !sandbox.status.workspace) {
      const Object snapshot = api_.Find("sandboxsnapshots", *sandbox.snapshot_ref);
      Require(!snapshot || !IsTrue(ReadConditions(*snapshot), kReady), "a fork passed its snapshot by", *object);
      continue;
    }
    const char* with_pod = sandbox.mode == OperatingMode::kFrozen ? kFrozen : kReady;
    const char* expected = sandbox.suspended() ? kSuspended : IsTrue(conditions, kFinished) ? kFinished : with_pod;
    Require(IsTrue(conditions, expected), Cat("a Sandbox is not ", expected), *object);
    if (sandbox.has_command() && IsTrue(conditions, kFinished)) continue;  // its pod stays, and is never replaced
    Require(PodsOf(*object).size() == (IsTrue(conditions, with_pod) ? 1 : 0), "a Sandbox has the wrong number of pods",
            *object);
    Require(!IsTrue(conditions, kFinished) || sandbox.status.volume_claims.empty(), "a pod was not replaced", *object);
    for (const auto& [volume, claim] : sandbox.status.volume_claims) {
      const Object stored = api_.Find("persistentvolumeclaims", claim);
      Require(!IsTrue(conditions, kReady) || (stored && SandboxOwning(*stored) == object),
              "a claim is not its Sandbox's", *object);
    }
  }
  const Json& pool = *api_.Find("sandboxpools", "pool");
  const auto replicas = IntegerAt(pool, At(pool, "spec.autoscale").is_null() ? "spec.replicas" : "spec.autoscale.min");
  Require(IsTrue(ReadConditions(pool), kReady) && std::ssize(PodsOf(pool)) == replicas &&
              IntegerAt(pool, "status.readyReplicas") == replicas,
          "the pool is not at its size", pool);
  for (const char* plural : {"pods", "persistentvolumeclaims"}) {
    for (const auto& [name, object] : api_.All(plural)) Require(!OwnerOf(*object).is_null(), "an orphan", *object);
  }
}

void Auditor::CheckClosedWithoutPolicy() {
  for (const auto& [name, policy] : api_.All("networkpolicies")) {
    Require(ListAt(*policy, "spec.egress").empty(), "4: a path outlived its policy", *policy);
  }
}

}  // namespace proofbox::simulation
