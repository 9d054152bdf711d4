// Keys, quotas and links, through two replicas of the whole gateway. The cluster is the simulation's API server.

#include <mutex>

#include "gateway/http/server.h"
#include "gateway/router.h"
#include "tests/simulation/objects.h"
#include "tests/support/loopback.h"
#include "tests/support/text.h"
#include "tests/support/yaml.h"

namespace proofbox::gateway {
namespace {

// Stands in for the operator too: each Sandbox is Ready as soon as it is made.
class ReadyCluster : public kube::Transport {
 public:
  Result<kube::Reply> Send(const kube::Request& request) override {
    const std::scoped_lock lock(mutex_);
    kube::Reply reply = api_.Handle(request);
    if (request.method == "POST" && reply.status == 200) {
      api_.Patch("sandboxes", simulation::NameOf(Json::parse(reply.body)), Yaml(R"({status: {
          state: Running, readyAt: '2026-01-01T00:00:00Z', podIPs: [127.0.0.1], conditions: [
            {type: Ready, status: 'True', reason: Running, observedGeneration: 1},
            {type: Contained, status: 'True', reason: Verified, observedGeneration: 1}]}})"));
    }
    return reply;
  }

  Result<kube::Reply> Stream(const std::string& /*path*/, std::stop_token /*stop*/,
                             const OnData& /*on_data*/) override {
    return Fail("changes go straight to the caches");
  }

  void Change(const std::function<void(simulation::ApiServer&)>& change) {
    const std::scoped_lock lock(mutex_);
    change(api_);
  }

 private:
  std::mutex mutex_;
  simulation::ApiServer api_;
};

struct Replica {
  Replica(io::Loop& loop, const Settings& settings, const kube::Client& client, const net::Certificate& certificate)
      : context{loop, settings, Api(loop, client, settings.ns)},
        server(loop, context.budgets, metrics, [this](Call& call) { return Route(context, call); }),
        listener(io::Listen(loop, {IpAddress::Loopback(), 0}, std::bind_front(&Server::Accept, &server)).value()) {
    context.tokens = Tokens({"1-a.secret"});
    EXPECT_TRUE(server.UseCertificate(certificate));
    for (const auto& [plural, store] : stores) {
      store->BeginList();
      store->EndList(0);
    }
  }

  Context context;
  Metrics metrics;
  Server server;
  io::ListenerPtr listener;
  std::map<std::string, kube::Store*> stores = {{"sandboxapikeys", &context.directory.keys.store()},
                                                {"sandboxes", &context.directory.sandboxes.store()},
                                                {"sandboxpools", &context.directory.pools.store()},
                                                {"sandboxpolicies", &context.directory.policies.store()}};
};

struct Answer {
  int status = 0;
  std::string text;  // with the head

  Json json() const { return Json::parse(text.substr(text.find("\r\n\r\n"))); }
};

class ServedTest : public LoopbackTest {
 protected:
  ServedTest() {
    cluster_.Change([this](simulation::ApiServer& api) {
      api.on_change = [this](const std::string& plural, const simulation::Change& change) {
        for (Replica* each : {&first_, &second_}) {
          kube::Store& store = *each->stores.at(plural);
          change.after ? store.Changed(*change.after) : store.Deleted(*change.before);
        }
      };
      api.Put("sandboxpools", simulation::Named("base", simulation::WorkloadSpec(false)));
    });
  }

  std::string PutKey(const std::string& name, int most, const std::string& value = "") {
    std::string key = value.empty() ? NewApiKey({"ns", name}) : value;
    const Json spec = {{"hash", HashOfToken(key)}, {"pools", {"base"}}, {"maxSandboxes", most}, {"maxTTL", "20m"}};
    cluster_.Change([&](auto& api) { api.Put("sandboxapikeys", simulation::Named(name, spec)); });
    return key;
  }

  std::shared_ptr<Peer> Begin(const Replica& replica, const std::string& line, const std::string& headers,
                              const std::string& body = "") {
    auto peer = std::make_shared<Peer>();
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

  Answer Await(const std::shared_ptr<Peer>& peer) {
    RunUntil([&peer] { return peer->ended; });
    return {std::stoi(peer->received.substr(sizeof "HTTP/1.1")), peer->received};
  }

  static std::string With(const std::string& key) { return "Host: api.test\r\nX-API-KEY: " + key; }

  Answer Ask(const std::string& key, const std::string& line, const std::string& body = "") {
    return Await(Begin(first_, line, With(key), body));
  }

  Json Create(const std::string& key) { return Ask(key, "POST /sandboxes", R"({"timeout": 600})").json(); }

  std::vector<std::string> IdsOf(const std::string& key) {
    std::vector<std::string> ids;
    for (const Json& each : Ask(key, "GET /v2/sandboxes").json()) ids.push_back(TextAt(each, "sandboxID"));
    return ids;
  }

  const Settings settings_{.ns = "system", .domain = "boxes.test"};
  const net::Certificate certificate_ = net::MakeSelfSignedCertificate({"api.test"}, std::chrono::days(1)).value();
  net::Trust trust_{certificate_.chain_pem};
  ReadyCluster cluster_;
  kube::Client client_{cluster_, "test"};
  Replica first_{loop_, settings_, client_, certificate_}, second_{loop_, settings_, client_, certificate_};
};

TEST_F(ServedTest, NoKeyNoEntry) {
  const std::string key = PutKey("main", 5), id = TextAt(Create(key), "sandboxID");
  EXPECT_EQ(TextAt(Ask(key, "GET /sandboxes/" + id).json(), "state"), "running");
  const std::string with_other_secret = key.substr(0, key.size() - 48) + std::string(48, '0');
  for (const std::string& wrong : {std::string(), key.substr(0, key.size() - 1), with_other_secret}) {
    for (const char* line : {"GET /v2/sandboxes", "POST /sandboxes", "POST /mcp"})
      EXPECT_EQ(Ask(wrong, line).status, 401) << line;
  }
}

TEST_F(ServedTest, AKeyHasOnlyItsOwnSandboxesItsPoolsAndItsLongestLife) {
  const std::string other = TextAt(Create(PutKey("main", 5)), "sandboxID"), key = PutKey("small", 5);
  for (const std::string& line :
       {"GET /sandboxes/" + other, "DELETE /sandboxes/" + other, Cat("POST /sandboxes/", other, "/connect")})
    EXPECT_EQ(Ask(key, line).status, 404) << line;
  const Answer refused = Ask(key, "POST /sandboxes", R"({"templateID": "other"})");
  EXPECT_EQ(refused.status, 403);
  EXPECT_TRUE(Contains(TextAt(refused.json(), "message"), R"(template "other" is not among)"));
  EXPECT_TRUE(Contains(Ask(key, "POST /sandboxes", R"({"timeout": 1201})").text, "maxTTL, 20m"));

  const Json own = Create(key);
  EXPECT_EQ(IdsOf(key), std::vector{TextAt(own, "sandboxID")});
  const std::string misdirected =
      Cat("Host: api.test\r\nE2b-Sandbox-Id: ", other, "\r\nX-Access-Token: ", TextAt(own, "envdAccessToken"));
  EXPECT_EQ(Await(Begin(first_, "GET /files?path=a", misdirected)).status, 401);
}

TEST_F(ServedTest, OfTwoReplicasThatRaceForTheLastPlaceOneGetsIt) {
  const std::string key = PutKey("small", 1);
  for (int round = 0; round < 5; ++round) {
    const auto one = Begin(first_, "POST /sandboxes", With(key), R"({"timeout": 600})"),
               other = Begin(second_, "POST /sandboxes", With(key), R"({"timeout": 600})");
    EXPECT_EQ((std::set{Await(one).status, Await(other).status}), (std::set{201, 429}));
    EXPECT_TRUE(Contains(TextAt(Create(key), "message"), "maxSandboxes"));
    ASSERT_EQ(IdsOf(key).size(), 1);
    ASSERT_EQ(Ask(key, "DELETE /sandboxes/" + IdsOf(key)[0]).status, 204);
  }
}

TEST_F(ServedTest, ANewKeyOfTheSameNameHasNoneOfTheSandboxesAndARestoredOneHasThemAgain) {
  const std::string key = PutKey("small", 1), id = TextAt(Create(key), "sandboxID");
  cluster_.Change([](auto& api) { api.Delete("sandboxapikeys", "small"); });
  EXPECT_TRUE(Contains(Ask(key, "GET /v2/sandboxes").text, "revoked"));
  EXPECT_TRUE(IdsOf(PutKey("small", 1)).empty());
  cluster_.Change([](auto& api) { api.Delete("sandboxapikeys", "small"); });
  EXPECT_EQ(IdsOf(PutKey("small", 1, key)), std::vector{id});
}

TEST_F(ServedTest, ALinkIsForOnePortUntilItExpires) {
  const std::string id = TextAt(Create(PutKey("main", 1)), "sandboxID");
  const auto give_link = [&](Duration life) {
    Json patch;
    patch["metadata"]["annotations"][annotation::kPreviewLinks] =
        FormatPreviewLinks({{3000, HashOfToken("token"), WallTime() + life}});
    cluster_.Change([&](auto& api) { api.Patch("sandboxes", id, patch); });
  };
  const auto follow = [&](int port, const char* token = "token") {
    return Await(Begin(second_, Cat("GET /?proofbox_token=", token), Cat("Host: ", port, "-", id, ".boxes.test")))
        .status;
  };
  give_link(1h);
  EXPECT_EQ(follow(3000), 302);
  EXPECT_EQ(follow(3001), 403);
  EXPECT_EQ(follow(3000, "other"), 403);
  give_link(-1s);
  EXPECT_EQ(follow(3000), 403);
}

}  // namespace
}  // namespace proofbox::gateway
