#include "tests/gateway/served_fixture.h"

#include <unistd.h>

#include "gateway/http/connect.h"
#include "lib/wire/inbound.h"

namespace proofbox::gateway {
namespace {

constexpr const char* kGatewayKey = "1-a.secret";

// The guard's port is fixed, so each process takes an address of its own.
std::string PodAddress() { return Cat("127.2.", getpid() / 256 % 256, ".", getpid() % 256); }

// From `STATUS REASON`.
Json ConditionOf(const char* type, const std::string& words) {
  const auto parts = Split(words, ' ');
  return {{"type", type},
          {"status", parts.at(0)},
          {"reason", parts.at(1)},
          {"message", Cat("Because of ", parts.at(1), ".")}};
}

}  // namespace

Result<kube::Reply> ObedientCluster::Send(const kube::Request& request) {
  const std::scoped_lock lock(mutex_);
  if (request.method == "PATCH" && before_next_patch) std::exchange(before_next_patch, {})(api_);
  kube::Reply reply = api_.Handle(request);
  const bool writes = request.method == "POST" || request.method == "PATCH";
  if (follows && writes && reply.status == 200 && Contains(request.path, "/sandboxes"))
    FollowSpec(simulation::NameOf(Json::parse(reply.body)));
  return reply;
}

void ObedientCluster::Change(const std::function<void(simulation::ApiServer&)>& change) {
  const std::scoped_lock lock(mutex_);
  change(api_);
}

Json ObedientCluster::Find(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  return *api_.Find("sandboxes", id);
}

void ObedientCluster::SetStatus(const std::string& id, SandboxState state, const std::string& ready,
                                const std::string& contained, bool has_pod, const std::string& more) {
  const std::scoped_lock lock(mutex_);
  Json conditions = Yaml(more);
  conditions.push_back(ConditionOf(kReady, ready));
  conditions.push_back(ConditionOf(kContained, contained));
  for (Json& each : conditions) each["observedGeneration"] = At(Find(id), "metadata.generation");
  const bool was_ready = !At(Find(id), "status.readyAt").is_null();
  Json status = {{"state", NameOf(state)},
                 {"conditions", conditions},
                 {"expiresAt", At(Find(id), "spec.shutdownTime")},
                 {"poolSpec", simulation::WorkloadSpec(false)},
                 {"podName", has_pod ? Json("pod") : Json()},
                 {"podUID", has_pod ? Json("pod-uid") : Json()},
                 {"policyName", has_pod ? Json(kDefaultPolicy) : Json()},
                 {"podIPs", has_pod ? Json::array({PodAddress()}) : Json()}};
  status["poolSpec"].erase("policyRef");
  if (has_pod && !was_ready) status["readyAt"] = FormatTime(WallTime());
  api_.Patch("sandboxes", id, {{"status", status}});
}

void ObedientCluster::FollowSpec(const std::string& id) {
  const std::string mode = TextAt(Find(id), "spec.operatingMode");
  if (mode == "Frozen") {
    SetStatus(id, SandboxState::kFrozen, "False Frozen", "True Verified", true,
              "[{type: Frozen, status: 'True'}, {type: InForce, status: 'True'}]");
  } else if (mode == "Suspended") {
    const Conditions before = ReadConditions(Find(id));
    SetStatus(
        id, SandboxState::kSuspended, "False Suspended", "Unknown NoPod", false,
        Cat("[{type: Suspended, status: 'True'}",
            HasReason(before, kSaved, "FilesLost") ? ", {type: Saved, status: 'False', reason: FilesLost}]" : "]"));
  } else {
    SetStatus(id, SandboxState::kRunning, "True Running", "True Verified", true, "[{type: InForce, status: 'True'}]");
  }
}

Replica::Replica(io::Loop& loop, const Settings& settings, const kube::Client& client,
                 const net::Certificate& certificate)
    : context{loop, settings, Api(loop, client, settings.ns)},
      server(loop, context.budgets, metrics, [this](Call& call) { return Route(context, call); }),
      listener(io::Listen(loop, {IpAddress::Loopback(), 0}, std::bind_front(&Server::Accept, &server)).value()) {
  context.tokens = Tokens({kGatewayKey});
  EXPECT_TRUE(server.UseCertificate(certificate));
  for (const auto& [plural, store] : stores) {
    store->BeginList();
    store->EndList(0);
  }
}

ServedTest::ServedTest()
    : inbound_(loop_, wire::InboundKeyOf(kGatewayKey, {"ns", kDefaultPolicy}, "pod", "pod-uid"),
               std::bind_front(&ServedTest::ServeTarget, this)),
      guard_port_(io::Listen(loop_, {IpAddress::Parse(PodAddress()).value(), wire::kInboundPort},
                             [this](const io::StreamPtr& gateway) {
                               if (handshakes_to_drop_ == 0) return inbound_.Serve(gateway);
                               --handshakes_to_drop_;
                               gateway->Write(Cat(wire::kInboundGreeting, "1-a\n"));
                               gateway->Finish();
                             })
                      .value()) {
  cluster_.Change([this](simulation::ApiServer& api) {
    api.on_change = [this](const std::string& plural, const simulation::Change& change) {
      for (Replica* each : {&first_, &second_}) {
        if (!each->stores.contains(plural)) continue;
        kube::Store& store = *each->stores.at(plural);
        change.after ? store.Changed(*change.after) : store.Deleted(*change.before);
      }
    };
    Json pool = simulation::WorkloadSpec(false);
    pool.erase("policyRef");
    api.Put("sandboxpools", simulation::Named("base", pool));
    api.Put("sandboxpolicies", simulation::Named(kDefaultPolicy, Yaml("egress: [{hosts: [a.test, b.test]}]")));
  });
}

// The loop outlives the replicas, so it must hold nothing of theirs by then.
void ServedTest::TearDown() {
  for (const auto& peer : peers_) {
    if (peer->stream) peer->stream->Close();
  }
  const Instant start = SteadyTime();
  for (Replica* each : {&first_, &second_}) {
    RunUntil([&] { return each->server.open_calls() == 0 && Since(start) > 20ms; });
  }
}

bool ServedTest::ServeTarget(const io::StreamPtr& gateway, const std::string& target) {
  targets_.push_back(target);
  gateway->CancelDeadline();
  gateway->Write("ok\n");
  if (target == wire::kRunnerTarget) {
    const auto channel = std::make_shared<wire::runner::Channel>(gateway);
    channel->Send(wire::runner::Hello{.home = "/home", .revision = wire::runner::kRevision});
    ServeAsRunner(channel);
  } else {
    gateway->Write("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello");
    gateway->Finish();
  }
  return true;
}

void ServedTest::ServeAsRunner(const wire::runner::ChannelPtr& gateway) {
  namespace runner = wire::runner;
  gateway->Read([this, gateway](const Result<runner::Message>& message) {
    if (!message) return;
    if (const auto* start = std::get_if<runner::Start>(&*message)) {
      const std::string& script = start->command.back();
      if (script != "sleep unannounced") gateway->Send(runner::Started{7});
      script.starts_with("sleep") ? void(++sleepers_) : gateway->Send(runner::Ended());
    } else if (const auto* list = std::get_if<runner::FileCall>(&*message)) {
      gateway->Send(runner::Started{8});
      for (int number = 0; number < list->depth; ++number)
        gateway->Send(runner::Output{false, Cat(R"({"path": "/home/)", number, "\"}\n")});
      gateway->Send(runner::Ended());
    } else if (std::holds_alternative<runner::Signal>(*message)) {
      ++kills_;
      gateway->Send(runner::Ended{137});
    } else {
      gateway->Send(runner::Hello{.home = "/home", .revision = runner::kRevision});
    }
    ServeAsRunner(gateway);
  });
}

std::string ServedTest::PutKey(const std::string& name, int most, const std::string& value, const std::string& more) {
  std::string key = value.empty() ? NewApiKey({"ns", name}) : value;
  Json spec = {{"hash", HashOfToken(key)}, {"pools", {"base"}}, {"maxSandboxes", most}, {"maxTTL", "20m"}};
  spec.update(Yaml(more));
  cluster_.Change([&](auto& api) { api.Put("sandboxapikeys", simulation::Named(name, spec)); });
  return key;
}

std::shared_ptr<Peer> ServedTest::Begin(const Replica& replica, const std::string& line, const std::string& headers,
                                        const std::string& body) {
  auto peer = peers_.emplace_back(std::make_shared<Peer>());
  const std::string request =
      Cat(line, " HTTP/1.1\r\n", headers, "\r\nConnection: close\r\nContent-Length: ", body.size(), "\r\n\r\n", body);
  io::Dial(loop_, Local(replica.listener->port()), 30s, [this, peer, request](const Result<io::StreamPtr>& stream) {
    trust_.Connect(peer->stream = stream.value(), "api.test", [peer, request](const auto& secured) {
      ASSERT_TRUE(secured) << secured.error().why;
      peer->stream->Write(request);
      Collect(peer);
    });
  });
  return peer;
}

Answer ServedTest::Await(const std::shared_ptr<Peer>& peer) {
  RunUntil([&peer] { return peer->ended; });
  return {std::stoi(peer->received.substr(sizeof "HTTP/1.1")), peer->received};
}

Answer ServedTest::Ask(const std::string& key, const std::string& line, const std::string& body) {
  return Await(Begin(first_, line, With(key), body));
}

Json ServedTest::Create(const std::string& key, const std::string& body) {
  return Ask(key, "POST /sandboxes", body).json();
}

std::vector<std::string> ServedTest::IdsOf(const std::string& key) {
  std::vector<std::string> ids;
  for (const Json& each : Ask(key, "GET /v2/sandboxes").json()) ids.push_back(TextAt(each, "sandboxID"));
  return ids;
}

std::string ServedTest::Into(const Json& sandbox, int port) {
  return Cat("Host: api.test\r\nE2b-Sandbox-Id: ", TextAt(sandbox, "sandboxID"), "\r\nE2b-Sandbox-Port: ", port,
             "\r\nX-Access-Token: ", TextAt(sandbox, "envdAccessToken"));
}

std::shared_ptr<Peer> ServedTest::BeginCommand(const Json& sandbox, const std::string& script) {
  return Begin(second_, "POST /process.Process/Start", Into(sandbox) + "\r\nContent-Type: application/connect+json",
               Envelope(Dump({{"process", {{"cmd", script}}}})));
}

std::shared_ptr<Peer> ServedTest::BeginMcp(const std::string& key, const Json& message,
                                           const std::string& more_headers) {
  Json request = message;
  request["jsonrpc"] = "2.0";
  return Begin(second_, "POST /mcp", With(key) + more_headers, Dump(request));
}

Json ServedTest::ToolCallFor(const Json& sandbox, const std::string& script) {
  return Yaml(Cat("{jsonrpc: '2.0', id: 1, method: tools/call, params: {name: run_command, arguments: {command: '",
                  script, "', sandbox_id: '", TextAt(sandbox, "sandboxID"), "'}}}"));
}

}  // namespace proofbox::gateway
