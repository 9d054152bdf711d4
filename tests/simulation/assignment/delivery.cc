#include "tests/simulation/assignment/delivery.h"

#include "lib/api/labels.h"
#include "lib/api/reasons.h"
#include "operator/model/runtime.h"

namespace proofbox::simulation {
namespace {

ObjectKey Policy() { return {"ns", "coding"}; }

// It has no address, so the leader's own links leave it alone. No watch ever comes as far as its version.
Json SupervisorPod(std::size_t index) {
  Json pod = Json::parse(R"({"metadata": {"namespace": "ns", "resourceVersion": "1000000000",
      "labels": {"proofbox.dev/role": "supervisor"},
      "annotations": {"proofbox.dev/policy-name": "coding", "proofbox.dev/key-id": "1-a"}},
      "status": {"conditions": [{"type": "Ready", "status": "True"}]}})");
  pod["metadata"]["name"] = pod["metadata"]["uid"] = Cat("supervisor-", index);
  return pod;
}

std::int64_t FirstSequenceOf(const Json& pod) {
  for (const std::string& argument : StringsAt(
           ListAt(pod, LayoutOf(pod) == Layout::kOnePass ? "spec.containers" : "spec.initContainers").at(0), "args")) {
    if (argument.starts_with("--sequence=")) return std::stoll(std::string(Split(argument, '=').back()));
  }
  return 0;
}

}  // namespace

Delivery::Delivery(ApiServer& api, std::mt19937& random, Note note, bool guards_keep_quiet)
    : api_(api), random_(random), note_(std::move(note)), guards_keep_quiet_(guards_keep_quiet) {
  for (auto& each : supervisors_) each = std::make_unique<AssignedSupervisor>();
}

void Delivery::SetLeader(std::size_t index, Leader* leader) {
  links_.at(index) = {};
  leaders_.at(index) = leader;
  if (leader == nullptr) return RefreshSecrets();  // the faults are over, and a read that was lost is due again
  Context& context = leader->controllers().context();
  for (std::size_t each = 0; each < kKnownSupervisors; ++each) context.cluster.pods.store().Record(SupervisorPod(each));
  context.assign = [this, index](LinkId id, const wire::Assignment& assignment) {
    std::ranges::find(links_.at(index), id, &Link::id)->connection->inward.emplace_back(assignment);
  };
  // Slowly enough that no evidence goes stale.
  context.steady_now = [this, began = api_.now] { return Instant() + (api_.now - began) / 100; };
}

void Delivery::PutSecret(const std::string& name) {
  const Json data = {{"token", EncodeBase64(Cat(name, "/", ++secrets_))}, {"hosts", EncodeBase64("a.test")}};
  const Json labels = {{label::kSandboxSecret, secret_use::kCredential}};
  api_.Put("secrets", {{"metadata", {{"namespace", "ns"}, {"name", name}, {"labels", labels}}}, {"data", data}});
}

void Delivery::AddSettings(Json& spec) {
  if (!OneIn(3)) spec["egress"] = EgressTo(random_());
  if (OneIn(3)) spec["command"] = Json::array({"work"});
  if (OneIn(3)) return;
  const std::string secret = Cat("secret-", ++secrets_);
  PutSecret(secret);
  spec["credentials"].push_back({{"name", "token"}, {"secretKeyRef", {{"name", secret}, {"key", "token"}}}});
}

void Delivery::Edit(const std::string& sandbox) {
  const Json credentials = ListAt(*api_.Find("sandboxes", sandbox), "spec.credentials");
  if (credentials.empty() || !OneIn(3))
    return api_.Patch("sandboxes", sandbox, {{"spec", {{"egress", OneIn(4) ? Json() : EgressTo(random_())}}}});
  note_("new token");
  PutSecret(TextAt(credentials[0], "secretKeyRef.name"));
  RefreshSecrets();
}

void Delivery::RefreshSecrets() {
  for (Leader* leader : leaders_) {
    if (leader != nullptr) leader->controllers().Jobs().back().queue.Add({"", "ns"});
  }
}

// A pod that is started for a Sandbox has the same name each time.
void Delivery::FindPods() {
  std::erase_if(pods_, [this](const auto& entry) {
    const Object stored = api_.Find("pods", entry.first);
    if (stored && UidOf(*stored) == entry.second->uid()) return false;
    gone_pods_.insert(entry.first);
    return true;
  });
  for (const auto& [name, object] : api_.All("pods")) {
    if (pods_.contains(name)) {
      if (const Json& started = ListAt(*object, "status.containerStatuses"); started.size() == 2)
        pods_[name]->started_image = TextAt(started[1], "image");
      continue;
    }
    pods_[name] = std::make_unique<AssignedPod>(UidOf(*object), FirstSequenceOf(*object), [this, pod = name] {
      for (const auto& each : supervisors_) each->sessions.erase(pod);
    });
  }
}

void Delivery::Disconnect(std::size_t leader, std::size_t supervisor) {
  const Link link = std::exchange(links_.at(leader).at(supervisor), {});
  if (link.connection) leaders_.at(leader)->controllers().assignments().OnLinkClosed(link.id);
  if (supervisors_.at(supervisor)->IsLinkedBy(link.connection)) supervisors_.at(supervisor)->AcceptOperator(nullptr);
}

// It takes the place of any other leader's connection.
void Delivery::Connect(std::size_t leader, std::size_t supervisor) {
  Disconnect(leader, supervisor);
  const Link& link = links_.at(leader).at(supervisor) = {++last_link_, std::make_shared<Connection>()};
  supervisors_.at(supervisor)->AcceptOperator(link.connection);
  leaders_.at(leader)->controllers().assignments().OnLinkOpened(link.id, Policy(), Cat("supervisor-", supervisor));
}

bool Delivery::ReadAsOperator(std::size_t leader, std::size_t supervisor) {
  const Link link = links_.at(leader).at(supervisor);
  if (!link.connection || link.connection->outward.empty()) return false;
  const wire::Message message = link.connection->outward.front();
  link.connection->outward.pop_front();
  leaders_.at(leader)->controllers().OnSupervisorMessage(link.id, Policy(), message);
  return true;
}

bool Delivery::StepPod(const std::string& name, AssignedPod& pod, std::size_t choice) {
  AssignedSupervisor& its_supervisor = *supervisors_.at(pod.supervisor);
  if (!its_supervisor.Serves(name, pod.channel)) {
    pod.channel = std::make_shared<Connection>();
    pod.supervisor = random_() % kSupervisors;
    supervisors_.at(pod.supervisor)->AcceptGuard(name, pod.channel);
    return true;
  }
  if (choice % 3 == 0) return pod.ReadFromSupervisor();
  if (choice % 3 == 1) return pod.StepOnItsOwn();
  if (pod.channel->outward.empty()) return false;
  its_supervisor.ReadFromGuard(name, pod.channel->outward.front());
  pod.channel->outward.pop_front();
  return true;
}

void Delivery::StepAny() {
  const std::size_t leader = leaders_[1] != nullptr ? random_() % 2 : 0, index = random_() % kSupervisors;
  AssignedSupervisor& supervisor = *supervisors_.at(index);
  if (!supervisor.IsLinkedBy(links_.at(leader).at(index).connection) && OneIn(12)) Connect(leader, index);
  if (OneIn(2)) supervisor.ReadFromOperator();
  if (OneIn(2)) supervisor.StepProxy();
  if (OneIn(2)) ReadAsOperator(leader, index);
  for (const auto& [name, pod] : pods_) {
    if (OneIn(2)) StepPod(name, *pod, random_());
  }
}

void Delivery::Break() {
  const std::size_t index = random_() % kSupervisors;
  const auto roll = random_() % 7;
  if (roll < 2) {
    note_("supervisor restart");
    supervisors_.at(index) = std::make_unique<AssignedSupervisor>();
  } else if (roll < 3) {
    note_("lost link");
    Disconnect(0, index);
  } else if (!pods_.empty()) {
    AssignedPod& pod = *std::next(pods_.begin(), static_cast<std::ptrdiff_t>(random_() % pods_.size()))->second;
    if (roll == 3) pod.RestartGuard();
    if (roll == 4) pod.RestartRunner();
    if (roll == 5) pod.channel = nullptr;
    if (roll == 6) pod.disk_is_full = !pod.disk_is_full;
  }
}

void Delivery::Step() {
  FindPods();
  if (OneIn(12)) Break();
  for (int turn = 0; turn < 4; ++turn) StepAny();
  Check();
}

// Each pod opens a connection to every supervisor that will have it, and keeps it for as long as it can.
void Delivery::Check() {
  for (const auto& [name, pod] : pods_) {
    for (const auto& supervisor : supervisors_) {
      const bool admitted = guards_keep_quiet_ || supervisor->own_rules().Has(name, pod->required_sequence());
      if (admitted) supervisor->sessions.insert(name);
      if (!admitted && promises_.WasReady(pod->uid())) note_("refusal by a late supervisor");
      if (supervisor->sessions.contains(name)) promises_.CheckRequests(pod->uid(), supervisor->own_rules().Of(name));
    }
    if (pod->command_starts() == 0) continue;
    const std::string& first = command_pods_.try_emplace(promises_.OwnerOfPod(pod->uid()), pod->uid()).first->second;
    if (pod->command_starts() > 1 || first != pod->uid()) throw std::logic_error("a command ran twice, on " + name);
    if (!promises_.WasReady(pod->uid())) throw std::logic_error("a command ran before Ready, on " + name);
  }
}

bool Delivery::Settle() {
  FindPods();
  bool acted = false;
  for (std::size_t index = 0; index < kSupervisors; ++index) {
    AssignedSupervisor& supervisor = *supervisors_.at(index);
    if (!supervisor.IsLinkedBy(links_[0].at(index).connection)) {
      Connect(0, index);
      acted = true;
    }
    while (supervisor.ReadFromOperator() || supervisor.StepProxy() || ReadAsOperator(0, index)) acted = true;
  }
  for (const auto& [name, pod] : pods_) {
    pod->disk_is_full = false;
    while (StepPod(name, *pod, 0) || StepPod(name, *pod, 1) || StepPod(name, *pod, 2)) acted = true;
  }
  if (acted) Check();
  return acted;
}

void Delivery::CheckSettled() {
  for (const auto& [name, object] : api_.All("sandboxes")) {
    const Sandbox sandbox = ReadSandbox(*object);
    const bool exited = HasReason(sandbox.status.conditions, kFinished, reason::kCommandFailed);
    if (exited != (sandbox.status.exit_code == AssignedPod::kExitCode) ||
        (exited && !command_pods_.contains(sandbox.meta.uid)))
      throw std::logic_error("a wrong exit code: " + Dump(*object));
    if (!IsTrue(sandbox.status.conditions, kReady)) continue;
    if (sandbox.has_command() ||
        FindCondition(sandbox.status.conditions, kReady)->observed_generation != sandbox.meta.generation)
      throw std::logic_error("a command or an edit is still on its way: " + Dump(*object));
    const bool has_token = sandbox.own && !sandbox.own->credentials.empty();
    const Object secret = has_token ? api_.Find("secrets", sandbox.own->credentials[0].secret) : nullptr;
    const std::string& pod = sandbox.status.pod_name;
    for (const auto& supervisor : supervisors_) {
      if (!supervisor->own_rules().Has(pod, pods_.at(pod)->required_sequence()))
        throw std::logic_error(pod + " is refused for good");
      Promises::CheckCurrent(*object, secret, supervisor->own_rules().Of(pod));
    }
  }
  for (const std::string& pod : gone_pods_) {
    for (const auto& supervisor : supervisors_) {
      if (!pods_.contains(pod) && supervisor->own_rules().Has(pod, 1))
        throw std::logic_error("6: an assignment outlived " + pod);
    }
  }
}

}  // namespace proofbox::simulation
