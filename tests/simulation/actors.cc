#include "operator/model/pod.h"
#include "tests/simulation/objects.h"
#include "tests/simulation/world.h"
#include "tests/support/observations.h"

namespace proofbox::simulation {

std::string World::AnyOf(const std::string& plural) {
  const ApiServer::Collection& all = api_.All(plural);
  return all.empty() ? "" : std::next(all.begin(), static_cast<std::ptrdiff_t>(random_() % all.size()))->first;
}

// A change of `max` scales the pool down at once, in the middle of whatever else goes on.
Json World::SizeSpec(int size) const {
  return autoscales_ ? Json{{"autoscale", {{"min", size / 2}, {"max", size}}}} : Json{{"replicas", size}};
}

Json World::PoolSpec() const {
  Json spec = WorkloadSpec(with_volumes_);
  if (is_one_pass_) OfferImages(spec);
  return spec;
}

void World::EnsurePolicyAndPool() {
  if (!api_.Find("sandboxpolicies", "coding")) {
    api_.Put("sandboxpolicies", Named("coding", PolicySpec()));
  }
  if (api_.Find("sandboxpools", "pool")) return;
  Json spec = PoolSpec();
  spec.update(SizeSpec(2));
  api_.Put("sandboxpools", Named("pool", spec));
}

// With so few names, a Sandbox is often made again under one that was just deleted.
void World::ActAsUser() {
  const std::string name = Cat("box-", random_() % 3);
  const Object sandbox = api_.Find("sandboxes", name);
  const auto roll = random_() % 20;
  if (roll < 2) return api_.Patch("sandboxpools", "pool", {{"spec", SizeSpec(static_cast<int>(random_() % 4))}});
  if (roll < 3) {
    Json spec = PoolSpec();
    spec["podTemplate"]["spec"]["containers"][0]["image"] = Cat("edition-", random_() % 2);
    return api_.Patch("sandboxpools", "pool", {{"spec", spec}});
  }
  if (roll < 4 && OneIn(2))
    return api_.Delete(OneIn(2) ? "sandboxpools" : "sandboxpolicies", OneIn(2) ? "pool" : "coding");
  if (roll < 7) return EnsurePolicyAndPool();
  if (!sandbox) {
    Json spec = OneIn(5) ? WorkloadSpec(with_volumes_) : Json{{"poolRef", {{"name", "pool"}}}};
    if (delivery_) delivery_->AddSettings(spec);
    if (delivery_ && is_one_pass_ && spec.contains("poolRef") && !OneIn(3))
      spec["image"] = Cat("r.test/", random_() % 3);
    return api_.Put("sandboxes", Named(name, spec));
  }
  if (delivery_ && !OneIn(3)) return delivery_->Edit(name);
  if (roll < 12) return api_.Delete("sandboxes", name);
  const bool freezes = !delivery_ && sandbox->at("spec").contains("poolRef") && OneIn(4);
  api_.Patch("sandboxes", name,
             {{"spec",
               {{"operatingMode", freezes    ? "Frozen"
                                  : OneIn(2) ? "Suspended"
                                             : "Running"}}}});
}

void World::ActOnSnapshot() {
  const Object snapshot = api_.Find("sandboxsnapshots", "copy");
  const std::string sandbox = AnyOf("sandboxes");
  if (!snapshot) return api_.Put("sandboxsnapshots", Named("copy", {{"sandboxRef", {{"name", sandbox}}}}));
  if (api_.Find("sandboxes", "fork") || !IsTrue(ReadConditions(*snapshot), kReady))
    return api_.Delete("sandboxsnapshots", "copy");
  api_.Put("sandboxes", Named("fork", {{"poolRef", {{"name", "pool"}}}, {"snapshotRef", {{"name", "copy"}}}}));
}

void World::DisturbPod() {
  const std::string pod = AnyOf("pods");
  if (OneIn(3))
    api_.Patch("pods", pod,
               Json::parse(R"({"status": {"conditions": [{"type": "DisruptionTarget", "status": "True"}]}})"));
  api_.Delete("pods", pod, OneIn(2));
}

// The scheduler, the kubelet and the guard. Gives whether the pod is still on its way.
bool World::ActAsNode(const std::string& pod) {
  const Object object = api_.Find("pods", pod);
  if (!object) return false;
  const Pod read = ReadPod(*object, Key());
  const auto exists = [this](const auto& claim) {
    return api_.Find("persistentvolumeclaims", claim.second) != nullptr;
  };
  if (read.meta.deleting) {
    api_.Delete("pods", pod, true);
  } else if (read.node.empty()) {
    if (!std::ranges::all_of(*read.pvc_names, exists)) return false;
    api_.Patch("pods", pod,
               Json::parse(R"({"spec": {"nodeName": "node"}, "status": {"podIPs": [{"ip": "10.244.0.9"}]}})"));
  } else if (read.layout == Layout::kOnePass && StartBothContainers(*object)) {
    return true;
  } else if (released_.contains(read.meta.uid) && !read.ready) {
    api_.Patch("pods", pod, Json::parse(R"({"status": {"conditions": [{"type": "Ready", "status": "True"}],
        "initContainerStatuses": [{"name": "proofbox-guard", "started": true}],
        "containerStatuses": [{"name": "main", "containerID": "a"}]}})"));
  } else if (!released_.contains(read.meta.uid) || !read.verdict ||
             read.verdict->conclusion.contained != Truth::kTrue) {
    ReportAsGuard(*object);
  } else {
    return false;
  }
  return true;
}

// Whatever the verdict, and again when the image has changed. Gives whether there was anything to do.
bool World::StartBothContainers(const Json& pod) {
  const std::string image = TextAt(pod["spec"]["containers"][1], "image");
  const Json& before = ListAt(pod, "status.containerStatuses");
  if (!before.empty() && before[1]["image"] == image) return false;
  Json status = Json::parse(R"({"conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [
      {"name": "proofbox-guard", "state": {"running": {"startedAt": "2026-01-01T00:00:00Z"}}}, {"name": "main"}]})");
  status["containerStatuses"][1].update(
      {{"image", image}, {"imageID", image}, {"restartCount", before.empty() ? 0 : 1}});
  api_.Patch("pods", NameOf(pod), {{"status", status}});
  return true;
}

void World::ReportAsGuard(const Json& pod) {
  Observation seen = CleanObservation();
  seen.report.pod_uid = UidOf(pod);
  seen.report.released = released_.contains(UidOf(pod));
  seen.report.held_ms = 60'000;
  // Some pods never have their NetworkPolicy enforced.
  const bool leaks = ParseUnsigned(UidOf(pod).substr(sizeof "uid")).value_or(0) % 11 == 0;
  if (leaks) seen.arrivals.witness = seen.arrivals.before;
  if (leaks && !faulty_) return api_.Delete("pods", NameOf(pod));
  const wire::PodRow row{++last_row_, 1, NameOf(pod), UidOf(pod), std::make_shared<Observation>(seen), 10'000, 0, 0};
  sent_rows_[row.id] = {NameOf(pod), UidOf(pod), leaks};
  leaders_.at(leaders_[1] ? random_() % 2 : 0)->controllers().OnSupervisorMessage(1, {"ns", "coding"}, row);
}

void World::HearAsGuard(const wire::RowAnswer& answer) {
  const SentRow& row = sent_rows_.at(answer.id);
  if (row.leaks) Note("leak");
  if (answer.state != wire::DesiredState::kRelease) return;
  auditor_.OnRelease(row.pod, row.pod_uid, row.leaks);
  released_.insert(row.pod_uid);
}

bool World::CollectGarbage() {
  const auto orphan = api_.FindOrphan();
  if (orphan) api_.Delete(orphan->first, orphan->second);
  return orphan.has_value();
}

}  // namespace proofbox::simulation
