// The scheduler, the kubelet and the guards of nodes that do not exist, for pods with `schedulerName: simulated`.
// usage: proofbox-fleet EVIDENCE.json [NODE_ADDRESS...]
// The evidence is a real Sandbox's status.evidence, for the guards to repeat. With no address there is one node.

#include <csignal>
#include <nlohmann/json.hpp>

#include "e2e/bench/simulated_guard.h"
#include "lib/base/crypto.h"
#include "lib/base/log.h"
#include "lib/base/system.h"
#include "lib/io/quota.h"
#include "lib/kube/cache.h"
#include "lib/kube/controller.h"
#include "lib/kube/pause.h"
#include "lib/kube/resources.h"
#include "lib/kube/transport.h"
#include "lib/wire/ports.h"

namespace proofbox::fleet {
namespace {

constexpr const char* kScheduler = "simulated";
constexpr std::size_t kMostStarting = 32;

struct SimulatedPod {
  ObjectMeta meta;
  bool ours = false;
  std::string node;
  bool ready = false;
  std::string address, node_address, supervisor, key, key_secret;
};

SimulatedPod Read(const Json& object) {
  SimulatedPod pod{ReadMeta(object), TextAt(object, "spec.schedulerName") == kScheduler,
                   TextAt(object, "spec.nodeName")};
  if (!pod.ours) return pod;
  pod.address = TextAt(object, "status.podIP");
  pod.node_address = TextAt(object, "status.hostIP");
  for (const Json& each : ListAt(object, "status.conditions"))
    pod.ready |= each["type"] == "Ready" && each["status"] == "True";
  const Json& guard = ListAt(object, "spec.initContainers").at(0);
  pod.supervisor = Split(StringsAt(guard, "args").at(1), '=').back();
  for (const Json& variable : guard.at("env")) {
    const std::string name = TextAt(variable, "name");
    if (name == "PROOFBOX_SHARED_KEY") pod.key_secret = TextAt(variable, "valueFrom.secretKeyRef.name");
    if (name == "PROOFBOX_KEY") pod.key = TextAt(variable, "value");
  }
  return pod;
}

GuardReport ReportLike(const Evidence& real) {
  std::vector<CheckResult> checks = real.checks;
  std::erase_if(checks, [](const CheckResult& each) { return std::ranges::count(check::kOfCluster, each.name) > 0; });
  return {.version = ValueOf(real.valid_for, "guardVersion"),
          .kernel = {"", "4.4.0", Isolation::kGvisor, "x86_64", "user", real.kernel_fields},
          .checks = checks};
}

class Fleet {
 public:
  Fleet(io::Loop& loop, kube::Transport& transport, GuardReport report, const std::vector<std::string>& node_addresses)
      : loop_(loop), transport_(transport), report_(std::move(report)) {
    for (const std::string& address : node_addresses) nodes_.emplace(Cat("simulated-", nodes_.size()), address);
    pods_.Subscribe([this](const SimulatedPod* before, const SimulatedPod* after) {
      if (after != nullptr && after->ours) queue_.Add(after->meta.key);
      if (before == nullptr || after != nullptr) return;
      EndTurn(before->meta);
      loop_.Post([this, uid = before->meta.uid] { guards_.erase(uid); });
    });
  }

  void Watch(const std::stop_token& stop) { pods_.MakeWatcher(client_).Run(stop); }

  // Without this, the controller manager would call its pods unready.
  void KeepNodesAlive(const std::stop_token& stop) const {
    do {
      const Json ready = {{"type", "Ready"}, {"status", "True"}, {"lastHeartbeatTime", FormatTime(WallTime())}};
      for (const auto& [name, address] : nodes_) {
        Json node = kube::NewObject(kube::kNodes, {"", name});
        node["metadata"]["labels"][kScheduler] = "true";
        node["spec"]["unschedulable"] = true;
        const auto stored = client_.GetOrCreate(kube::kNodes, {"", name}, [&node] { return node; });
        if (stored)
          std::ignore = client_.PatchStatus(
              kube::kNodes, ReadMeta(*stored),
              {{"conditions", Json::array({ready})}, {"nodeInfo", {{"bootID", name}, {"kernelVersion", "6.1"}}}});
      }
    } while (kube::Pause(stop, 20s));
  }

  kube::ApiResult<kube::Recheck> Reconcile(const ObjectKey& key) {
    const auto pod = pods_.Find(key);
    const auto record = [this](const Json& object) { return pods_.store().Record(object), kube::Recheck(); };
    if (!pod || (pod->ready && !pod->meta.deleting)) return std::nullopt;
    if (pod->meta.deleting)
      return client_.Delete(kube::kPods, pod->meta, 0s).map([](const Json&) { return kube::Recheck(); });
    if (pod->node.empty()) {
      const std::string node = Cat("simulated-", bindings_++ % nodes_.size());
      const Json binding = {{"metadata", {{"name", key.name}}}, {"target", {{"name", node}}}};
      const auto reply =
          transport_.Send({"POST", Cat("/api/v1/namespaces/", key.ns, "/pods/", key.name, "/binding"), Dump(binding)});
      return reply && reply->status == 201 ? kube::Recheck() : 1s;
    }
    if (pod->address.empty()) {
      if (!TakeTurn(pod->meta)) return std::nullopt;
      const int number = ++addresses_;
      const std::string address = Cat("10.250.", number / 250 % 250, ".", number % 250 + 1);
      Json status = {{"podIP", address}, {"podIPs", Json::array({{{"ip", address}}})}};
      if (const std::string host = ValueOf(nodes_, pod->node); !host.empty()) status["hostIP"] = host;
      return client_.PatchStatus(kube::kPods, pod->meta, status).map(record);
    }
    if (!IsReleased(pod->meta.uid)) {
      return SharedKeyPartOf(*pod).map([&](const std::string& shared_part) {
        loop_.Post([this, pod, shared_part] { StartGuard(*pod, wire::JoinKeyParts(pod->key, shared_part)); });
        return kube::Recheck();
      });
    }
    static const Json kRunning =
        Json::parse(R"({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}],
        "initContainerStatuses": [{"name": "proofbox-guard", "started": true}],
        "containerStatuses": [{"name": "main", "containerID": "simulated://main", "ready": true}]})");
    return client_.PatchStatus(kube::kPods, pod->meta, kRunning).map(record);
  }

  kube::WorkQueue& queue() { return queue_; }

 private:
  // A few pods start at a time, since one process cannot be thousands of guards in their first test.
  bool TakeTurn(const ObjectMeta& pod) {
    const std::scoped_lock lock(mutex_);
    if (starting_.size() < kMostStarting) starting_.insert(pod.uid);
    if (!starting_.contains(pod.uid)) waiting_.insert(pod.key);
    return starting_.contains(pod.uid);
  }

  void EndTurn(const ObjectMeta& pod) {
    const std::scoped_lock lock(mutex_);
    starting_.erase(pod.uid);
    waiting_.erase(pod.key);
    if (!waiting_.empty()) queue_.Add(waiting_.extract(waiting_.begin()).value());
  }

  bool IsReleased(const std::string& uid) {
    const std::scoped_lock lock(mutex_);
    return released_.contains(uid);
  }

  // As a kubelet would, it reads each Secret once.
  kube::ApiResult<std::string> SharedKeyPartOf(const SimulatedPod& pod) {
    const std::scoped_lock lock(mutex_);
    std::string& part = shared_key_parts_[{pod.meta.key.ns, pod.key_secret}];
    if (!part.empty()) return part;
    return client_.Get(kube::kSecrets, {pod.meta.key.ns, pod.key_secret}).map([&part](const Json& secret) {
      return part = DecodeBase64(TextAt(secret, "data.key")).value();
    });
  }

  void StartGuard(const SimulatedPod& pod, const std::string& key) {
    if (guards_.contains(pod.meta.uid) || !pods_.Find(pod.meta.key)) return;
    GuardReport report = report_;
    report.pod_uid = report.kernel.boot_id = pod.meta.uid;
    report.instance = pod.meta.uid.substr(0, 16);
    report.addresses = {pod.address};
    const auto on_release = [this, meta = pod.meta] {
      EndTurn(meta);
      const std::scoped_lock lock(mutex_);
      released_.insert(meta.uid);
      queue_.Add(meta.key);
    };
    const Endpoint supervisor{IpAddress::Parse(pod.supervisor).value(), wire::kSupervisorPorts.guard};
    guards_[pod.meta.uid] = std::make_shared<SimulatedGuard>(
        sockets_, SimulatedGuard::Identity{supervisor, pod.meta.key.name, key}, report, pod.node_address, on_release);
  }

  io::Loop& loop_;
  io::SocketReserve sockets_{loop_};
  kube::Transport& transport_;
  const GuardReport report_;
  StringMap nodes_;  // their addresses, by name
  const kube::Client client_{transport_, "fleet"};
  kube::Cache<SimulatedPod> pods_{kube::kPods, "proofbox.dev/role=sandbox", Read};
  kube::WorkQueue queue_;
  std::atomic<int> addresses_ = 0;
  std::atomic<std::size_t> bindings_ = 0;
  std::map<std::string, std::shared_ptr<SimulatedGuard>> guards_;  // the loop's alone
  std::mutex mutex_;
  std::set<std::string> starting_, released_;
  std::set<ObjectKey> waiting_;
  std::map<ObjectKey, std::string> shared_key_parts_;
};

Result<> Run(const std::string& evidence_file, std::vector<std::string> node_addresses) {
  if (node_addresses.empty()) node_addresses.emplace_back();
  const auto evidence = ReadFile(evidence_file).and_then(ParseJson);
  if (!evidence) return Fail(evidence.error());
  const auto credentials = kube::FindCredentials("");
  if (!credentials) return Fail(credentials.error());
  const auto transport = kube::MakeHttpsTransport(*credentials, 30s);
  io::Loop loop;
  loop.OnTermination([&loop] { loop.Stop(); });
  Fleet fleet(loop, *transport, ReportLike(ReadEvidence(*evidence)), node_addresses);
  const std::jthread heart([&fleet](const std::stop_token& stop) { fleet.KeepNodesAlive(stop); });
  const std::jthread watcher([&fleet](const std::stop_token& stop) { fleet.Watch(stop); });
  const kube::Controller kubelet("kubelet", fleet.queue(), 4,
                                 [&fleet](const ObjectKey& key) { return fleet.Reconcile(key); });
  loop.Run();
  return {};
}

}  // namespace
}  // namespace proofbox::fleet

int main(int argc, char** argv) try {
  std::signal(SIGPIPE, SIG_IGN);
  proofbox::io::RaiseDescriptorLimit();
  proofbox::log::OnlyErrors();
  return proofbox::log::ExitStatus(argc >= 2 ? proofbox::fleet::Run(argv[1], {argv + 2, argv + argc})
                                             : proofbox::Fail("name a file of evidence"));
} catch (const std::exception& error) {
  return proofbox::log::ExitStatus(proofbox::Fail(error.what()));
}
