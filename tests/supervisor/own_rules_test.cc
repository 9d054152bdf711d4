// A Sandbox's own rules and credentials at the proxy.

#include "lib/policy/own_settings.h"
#include "lib/policy/placeholder.h"
#include "tests/supervisor/proxy_fixture.h"
#include "tests/support/yaml.h"

namespace proofbox::supervisor {
namespace {

class OwnRulesTest : public ProxyTest {
 protected:
  OwnRulesTest() {
    Allow(R"(credentials: [{name: c, env: TOKEN, perSandbox: true}]
egress:
  - {hosts: [a.test], http: [{methods: [GET], paths: ['/*.git/**']}], credential: c}
  - {hosts: [b.test], ports: [22, 80], protocol: TCP})");
  }

  void Assign(const std::string& pod, std::int64_t sequence, const std::string& egress, const std::string& token = "",
              const std::string& hosts = "a.test") {
    wire::Assignment assignment{.pod = pod, .revision = "some", .for_guard = {.sequence = sequence}};
    if (!egress.empty()) assignment.egress = Dump(Yaml(egress));
    if (!token.empty()) assignment.credentials = {{"c", "mine", token, hosts}};
    proxy_.Assign(assignment);
  }

  PeerPtr SendWithSequence(std::int64_t sequence, const std::string& text) {
    PeerPtr client = Connect(port());
    client->stream->Write(Cat(wire::RelayPreamble(wire::GuardKey("key", "pod"), "pod", sequence), "\n", text));
    return client;
  }

  const std::string bearer_ = Cat("Authorization: Bearer ", policy::PlaceholderOf("c"), "\r\n");
  const std::string tunnel_ = "CONNECT b.test:22 HTTP/1.1\r\n\r\n";
  const std::string only_ssh_ = "[{hosts: [b.test], ports: [22], protocol: TCP}]";
};

TEST_F(OwnRulesTest, ARequestCarriesItsOwnSandboxsTokenOrNone) {
  serve_as_ = "a.test";
  Assign("other", 2, "", "their-token");
  EXPECT_TRUE(Contains(Rest(SendInspected(Get("/app.git/a", bearer_))), "spec.credentials gives it no value"));
  EXPECT_EQ(Rest(Served("")), "");

  Assign("pod", 2, "", "my-token", "b.test");
  EXPECT_TRUE(Contains(Rest(SendInspected(Get("/app.git/a", bearer_))), "do not list a.test"));
  EXPECT_EQ(Rest(Served("")), "");

  Assign("pod", 2, "", "my-token");
  const PeerPtr client = SendInspected(Get("/app.git/a", bearer_));
  Served("Bearer my-token\r\n")->stream->Write("HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n<my-token>");
  Await(client, "<********>");
}

TEST_F(OwnRulesTest, ARuleThatDoesNotNameTheCredentialSendsNone) {
  serve_as_ = "a.test";
  Assign("pod", 2, "[{hosts: [a.test], http: [{paths: ['/app.git/**']}]}]", "my-token");
  EXPECT_TRUE(Contains(Rest(SendInspected(Get("/app.git/a", bearer_))), "holds the placeholder"));
  EXPECT_TRUE(Contains(Rest(SendInspected(Get("/other.git/a"))), "no egress rule of this Sandbox"));
}

TEST_F(OwnRulesTest, NarrowingAndWithdrawalEachCloseWhatIsOpen) {
  for (const bool withdraw : {false, true}) {
    Assign("pod", 2, only_ssh_);
    const PeerPtr client = Send(tunnel_), neighbour = Send(tunnel_, "other");
    Await(client, " 200 ");
    Await(neighbour, " 200 ");
    withdraw ? proxy_.Assign({.pod = "pod"}) : Assign("pod", 4, "[]");
    Rest(client);
    EXPECT_FALSE(neighbour->ended);
  }
}

TEST_F(OwnRulesTest, ALookupGivesOnlyThePortsThatBothAllow) {
  const std::string lookup = "LOOKUP b.test HTTP/1.1\r\n\r\n";
  EXPECT_TRUE(Contains(ReplyTo(lookup), "Ports: 22,80\r\n"));
  Assign("pod", 2, "[{hosts: [b.test], ports: [22, 23]}]");
  EXPECT_TRUE(Contains(ReplyTo(lookup), "Ports: 22\r\n"));
  Assign("pod", 4, "[]");
  EXPECT_TRUE(Contains(ReplyTo(lookup), "403"));
}

TEST_F(OwnRulesTest, ASupervisorThatLacksTheRulesWaitsForThemAndThenRefuses) {
  Assign("pod", 2, only_ssh_);
  EXPECT_TRUE(Contains(Rest(SendWithSequence(4, tunnel_)), "has rules of its own"));
  EXPECT_TRUE(dialled_.empty());

  const PeerPtr waiting = SendWithSequence(4, tunnel_);
  Await(SendWithSequence(2, tunnel_), " 200 ");
  EXPECT_EQ(waiting->received, "");
  Assign("pod", 4, only_ssh_);
  Await(waiting, " 200 ");
}

}  // namespace
}  // namespace proofbox::supervisor
