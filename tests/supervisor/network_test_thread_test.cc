// A real guard against a real supervisor on loopback, where nothing blocks the witness. The test is the operator.

#include "guard/verification_runner.h"
#include "lib/base/crypto.h"
#include "lib/net/shared_key_tls.h"
#include "lib/wire/probes.h"
#include "supervisor/supervisor.h"
#include "tests/support/loopback.h"
#include "tests/support/text.h"

namespace proofbox::supervisor {
namespace {

// It starts as if restarted under a running workload, so that its leaks count at once.
class LoopbackGuard : public guard::VerificationRunner {
 public:
  LoopbackGuard(io::SocketReserve& sockets, Identity identity)
      : VerificationRunner(sockets, std::move(identity), {.pod_uid = "uid", .addresses = {"127.0.0.1"}},
                           {.released_start = " 127.0.0.1"}),
        sockets_(sockets) {}

  wire::Instructions instructions;
  guard::SavedState saved;

 private:
  void StartProbes(const wire::ProbePlan& plan) override {
    guard::TestNetwork(sockets_, plan, {IpAddress::Loopback()}, {},
                       [this](const auto& findings) { FinishProbes(findings); });
  }
  Result<> Follow(const wire::Instructions& given, GuardReport& /*report*/) override {
    return instructions = given, Result<>();
  }
  std::vector<CheckResult> RunChecks(const CheckNames& /*required*/) override { return {}; }
  void Release() override {}
  void CutOff(const std::string& /*why*/) override {}
  void Save(const guard::SavedState& state) override { saved = state; }
  void ExitWith(const wire::LeakNotice& /*notice*/) override {}

  io::SocketReserve& sockets_;
};

class NetworkTestThreadTest : public LoopbackTest {
 protected:
  void ConnectOperator(const std::string& policy_key, const std::string& spec = "{}") {
    digest_.reset();
    const auto open = [&](const io::StreamPtr& stream) {
      link_ = std::make_unique<wire::Channel>(
          stream, wire::Channel::Handlers{[this](const wire::Message& message) { Handle(message); },
                                          [](const std::string&) {}});
      link_->Send(wire::Configure{R"({"spec":)" + spec + "}"});
    };
    io::Dial(loop_, Local(ports_.link), 1min, [&](const Result<io::StreamPtr>& dialled) {
      net::ConnectWithKey(*dialled, "none", wire::LinkKey(policy_key), [&, stream = *dialled](const auto& proven) {
        if (proven) return open(stream);
        digest_ = "refused";
      });
    });
    RunUntil([this] { return digest_.has_value(); });
  }

  void Handle(const wire::Message& message) {
    if (const auto* configured = std::get_if<wire::Configured>(&message)) digest_ = configured->digest;
    if (const auto* row = std::get_if<wire::PodRow>(&message); row != nullptr && row->result) rows_.push_back(*row);
    if (const auto* control = std::get_if<wire::ControlRequest>(&message)) {
      wire::SendProbes(sockets_, wire::NonceProbes({IpAddress::Loopback()}, ports_.witness, control->nonce), 1s,
                       [](const auto&) {});
    }
  }

  LoopbackGuard::Identity IdentityOf(const std::string& pod, const std::string& key_of) const {
    return {Local(ports_.guard), pod, wire::GuardKey("key", key_of)};
  }

  std::string AskProxy() {
    const std::string preamble = wire::RelayPreamble(wire::GuardKey("key", "pod"), "pod");
    return Exchange(ports_.proxy, preamble + "\nCONNECT a.example:443 HTTP/1.1\r\n\r\n");
  }

  io::SocketReserve sockets_{loop_};
  std::unique_ptr<Upstreams> upstreams_ = MakeSystemUpstreams(loop_);
  Supervisor supervisor_{loop_, *upstreams_, {"coding", {{{"key"}}, "", [](std::string_view) {}}, {"127.0.0.1"}}};
  wire::SupervisorPorts ports_ = supervisor_.Listen(IpAddress::Loopback(), {0, 0, 0, 0, 0, 0}).value();
  std::unique_ptr<wire::Channel> link_;
  std::optional<std::string> digest_;
  std::vector<wire::PodRow> rows_;
};

TEST_F(NetworkTestThreadTest, TheGuardGetsItsInstructionsAndTheOperatorEachArmOfTheTest) {
  ConnectOperator("key", R"({"verification": {"interval": "1s"}, "tools": [{"name": "t"}]})");
  LoopbackGuard guard(sockets_, IdentityOf("pod", "pod"));
  RunUntil([this] { return !rows_.empty(); });
  EXPECT_TRUE(std::exchange(guard.instructions.authorities, {}).starts_with("-----BEGIN CERTIFICATE-----"));
  EXPECT_EQ(guard.instructions,
            (wire::Instructions{
                1000, {check::kNodeAccess, check::kSeccompFilter}, R"([{"name":"t"}])", "", 320, 120'000, true}));
  const auto& [report, arrivals, outside] = *rows_[0].result;
  EXPECT_EQ(rows_[0].pod + " " + rows_[0].pod_uid, "pod uid");
  for (const Routes& routes :
       {report.routes, report.witness_confirmed, arrivals.before, arrivals.witness, arrivals.after}) {
    EXPECT_EQ(routes, (Routes{Route::kTcp4, Route::kUdp4}));
  }
}

TEST_F(NetworkTestThreadTest, ALeakCutsAPodOffWithNoOperatorAndIsToldToTheNextOne) {
  EXPECT_TRUE(Contains(AskProxy(), "no egress rule"));
  LoopbackGuard guard(sockets_, IdentityOf("pod", "pod"));
  RunUntil([&] { return !guard.saved.leaks.empty(); });
  EXPECT_TRUE(Contains(AskProxy(), "the sandbox is cut off"));
  ConnectOperator("key");
  RunUntil([this] { return !rows_.empty(); });
  EXPECT_FALSE(rows_[0].leaks.empty());
}

TEST_F(NetworkTestThreadTest, OnePodsKeyDoesNotSpeakForAnother) {
  ConnectOperator("key");
  LoopbackGuard impostor(sockets_, IdentityOf("victim", "pod")), guard(sockets_, IdentityOf("pod", "pod"));
  RunUntil([this] { return !rows_.empty(); });
  link_->Send(wire::RowAnswer{.id = rows_[0].id, .test_again = true});
  RunUntil([this] { return rows_.size() >= 2; });
  for (const wire::PodRow& row : rows_) EXPECT_EQ(row.pod, "pod");
}

TEST_F(NetworkTestThreadTest, OnlyTheOperatorConfiguresAndOnlyWithWhatPasses) {
  ConnectOperator("another key");
  EXPECT_EQ(digest_, "refused");
  ConnectOperator("key", R"({"egress": [{"hosts": ["localhost"]}]})");
  EXPECT_EQ(digest_, "");
  ConnectOperator("key");
  EXPECT_EQ(digest_, Digest({R"({"spec":{}})"}));
}

}  // namespace
}  // namespace proofbox::supervisor
