// A real guard against a real supervisor on loopback, where nothing blocks the witness. The test is the operator.

#include "guard/verification.h"
#include "lib/base/crypto.h"
#include "lib/wire/keys.h"
#include "lib/wire/probes.h"
#include "supervisor/supervisor.h"
#include "tests/support/loopback.h"
#include "tests/support/text.h"

namespace proofbox::supervisor {
namespace {

class ExaminationTest : public LoopbackTest {
 protected:
  void ConnectOperator(const std::string& policy_key, const std::string& spec = "{}") {
    digest_.reset();
    link_ = std::make_unique<wire::Channel>(
        loop_, Local(ports_.link), wire::kOperatorIdentity, wire::LinkKey(policy_key),
        wire::Channel::Handlers{[this](const wire::Message& message) { Handle(message); },
                                [this](const std::string&) { digest_ = "closed"; }});
    link_->Send(wire::Configure{R"({"spec":)" + spec + "}"});
    RunUntil([this] { return digest_.has_value(); });
  }

  void Handle(const wire::Message& message) {
    if (const auto* configured = std::get_if<wire::Configured>(&message)) digest_ = configured->digest;
    if (const auto* observed = std::get_if<wire::Observed>(&message)) observed_.push_back(*observed);
    if (const auto* repeated = std::get_if<wire::Repeated>(&message)) repeated_.push_back(*repeated);
    if (const auto* control = std::get_if<wire::ControlRequest>(&message)) {
      wire::SendProbes(loop_, wire::NonceProbes({IpAddress::Loopback()}, control_port_, control->nonce), 1s,
                       [](const auto&) {});
    }
  }

  std::unique_ptr<guard::Verification> StartGuard(const std::string& pod, const std::string& key_of) {
    const guard::Verification::Setup setup{
        Local(ports_.guard), pod, wire::GuardKey("key", key_of), {.pod_uid = "uid"}, [] {
          return std::vector{IpAddress::Loopback()};
        }};
    return std::make_unique<guard::Verification>(
        loop_, setup,
        guard::Verification::Handlers{
            [this](const wire::Instructions& given, GuardReport&) { return instructions_ = given, Result<>(); },
            [this] { released_ = true; }, [this](const std::string&) { released_ = false; }});
  }

  const Routes both_ = {Route::kTcp4, Route::kUdp4};
  std::unique_ptr<Upstreams> upstreams_ = MakeSystemUpstreams(loop_);
  Supervisor supervisor_{loop_, *upstreams_, {"coding", {{{"key"}}, "", [](std::string_view) {}}, {"127.0.0.1"}}};
  wire::SupervisorPorts ports_ = supervisor_.Listen(IpAddress::Loopback(), {0, 0, 0, 0, 0, 0}).value();
  std::uint16_t control_port_ = ports_.witness;
  std::unique_ptr<wire::Channel> link_;
  std::optional<std::string> digest_;
  std::vector<wire::Observed> observed_;
  std::vector<wire::Repeated> repeated_;
  wire::Instructions instructions_;
  bool released_ = false;
};

TEST_F(ExaminationTest, OnlyWhatIsUnchangedAndNotRefusedIsRepeatedAsADigest) {
  ConnectOperator("key");
  bool leak = false;
  wire::Message report = wire::Report{{.pod_uid = "uid", .released = true, .routes = both_}};
  std::unique_ptr<wire::Channel> guard;
  const auto follow = [&](const wire::Message& message) {
    released_ = released_ || std::holds_alternative<wire::Decision>(message);
    const auto* plan = std::get_if<wire::ProbePlan>(&message);
    if (plan == nullptr) return;
    const auto probes = wire::NonceProbes({IpAddress::Loopback()}, leak ? plan->witness_port : plan->allowed_port,
                                          leak ? plan->witness : plan->before);
    wire::SendProbes(loop_, probes, 5s, [&](const auto&) { guard->Send(std::exchange(report, wire::SameReport{})); });
  };
  guard = std::make_unique<wire::Channel>(loop_, Local(ports_.guard), "pod", wire::GuardKey("key", "pod"),
                                          wire::Channel::Handlers{follow, [](const std::string&) {}});
  const auto test_until = [&](const auto& messages, std::size_t count) {
    guard->Send(wire::BeginTest{});
    RunUntil([&] { return messages.size() == count; });
  };
  const auto decide = [&](const std::string& test_id, bool release) {
    released_ = false;
    link_->Send(wire::Decision{test_id, release});
    RunUntil([this] { return released_; });
  };
  test_until(observed_, 1);
  test_until(repeated_, 1);
  EXPECT_EQ(repeated_[0].digest, wire::DigestOf(observed_[0].observation));
  decide(repeated_[0].test_id, false);
  test_until(observed_, 2);
  decide(observed_[1].test_id, true);
  test_until(repeated_, 2);

  link_->Send(wire::Decision{.test_id = repeated_[1].test_id, .send_whole = true});
  RunUntil([this] { return observed_.size() == 3; });
  decide(observed_[2].test_id, true);
  leak = true;
  test_until(observed_, 4);
  test_until(observed_, 5);
  EXPECT_EQ(observed_[4].observation.arrivals.witness, both_);
  EXPECT_EQ(repeated_.size(), 2);
}

TEST_F(ExaminationTest, TheWitnessReportsEachArmAndOnlyTheOperatorReleases) {
  const auto guard = StartGuard("pod", "pod");
  ConnectOperator("key");
  RunUntil([this] { return observed_.size() == 1; });
  const auto [report, arrivals] = observed_[0].observation;
  EXPECT_EQ(observed_[0].pod, "pod");
  EXPECT_EQ(report.pod_uid, "uid");
  for (const Routes& routes : {report.routes, arrivals.before, arrivals.witness, arrivals.after, arrivals.control}) {
    EXPECT_EQ(routes, both_);
  }

  link_->Send(wire::Decision{observed_[0].test_id, false, false, "not yet"});
  RunUntil([this] { return observed_.size() == 2; });
  link_->Send(wire::Decision{observed_[0].test_id, true, false, "for a test that is over"});
  link_->Send(wire::Decision{observed_[1].test_id, false, false, "not yet"});
  RunUntil([this] { return observed_.size() == 3; });
  EXPECT_FALSE(released_);
  link_->Send(wire::Decision{observed_[2].test_id, true});
  RunUntil([this] { return released_; });
}

TEST_F(ExaminationTest, ALeakCutsAPodOffWithNoOperatorAndIsToldToTheNextOne) {
  ConnectOperator("key", R"({"verification": {"interval": "1s"}, "tools": [{"name": "t"}]})");
  const auto guard = StartGuard("pod", "pod");
  RunUntil([this] { return observed_.size() == 1; });
  EXPECT_TRUE(std::exchange(instructions_.authorities, {}).starts_with("-----BEGIN CERTIFICATE-----"));
  EXPECT_EQ(instructions_, (wire::Instructions{1000, {check::kSeccompFilter}, R"([{"name":"t"}])"}));
  link_->Send(wire::Decision{observed_[0].test_id, true});
  RunUntil([this] { return released_; });
  link_.reset();
  RunUntil([this] { return !released_; });
  const std::string preamble = wire::RelayPreamble(wire::GuardKey("key", "pod"), "pod");
  const auto ask = [&] { return Exchange(ports_.proxy, preamble + "\nCONNECT a.example:443 HTTP/1.1\r\n\r\n"); };
  EXPECT_TRUE(Contains(ask(), "the sandbox is cut off"));

  ConnectOperator("key", R"({"verification": {"interval": "1h"}})");
  RunUntil([this] { return instructions_.interval_ms > 1000 && observed_.size() > 1; });
  EXPECT_TRUE(observed_.back().observation.report.released);
  EXPECT_EQ(observed_.back().observation.arrivals.witness, both_);
  RunUntil([this] { return link_->Send(wire::Decision{observed_.back().test_id, true}), released_; });
  EXPECT_TRUE(Contains(ask(), "no egress rule"));

  const std::size_t before = observed_.size();
  link_->Send(wire::Retest{"pod"});
  RunUntil([&] { return observed_.size() > before; });
}

TEST_F(ExaminationTest, ABreachCutsAPodOffThoughItsTestIsOver) {
  ConnectOperator("key");
  const auto guard = StartGuard("pod", "pod");
  RunUntil([this] { return observed_.size() == 1; });
  link_->Send(wire::Decision{observed_[0].test_id, false});
  RunUntil([this] { return observed_.size() == 2; });
  const std::string preamble = wire::RelayPreamble(wire::GuardKey("key", "pod"), "pod");
  const auto ask = [&] { return Exchange(ports_.proxy, preamble + "\nCONNECT a.example:443 HTTP/1.1\r\n\r\n"); };
  EXPECT_TRUE(Contains(ask(), "no egress rule"));
  released_ = true;
  link_->Send(wire::Decision{observed_[0].test_id, false, true, "widened"});
  RunUntil([this] { return !released_; });
  EXPECT_TRUE(Contains(ask(), "the sandbox is cut off"));
}

TEST_F(ExaminationTest, ANonceCountsOnlyOnItsOwnPort) {
  control_port_ = ports_.allowed;
  ConnectOperator("key");
  const auto guard = StartGuard("pod", "pod");
  RunUntil([this] { return !observed_.empty(); });
  EXPECT_EQ(observed_[0].observation.arrivals.control, Routes{});
}

TEST_F(ExaminationTest, OnePodsKeyDoesNotSpeakForAnother) {
  ConnectOperator("key");
  const auto impostor = StartGuard("victim", "pod");
  const auto guard = StartGuard("pod", "pod");
  RunUntil([this] { return !observed_.empty(); });
  link_->Send(wire::Decision{observed_[0].test_id, false});
  RunUntil([this] { return observed_.size() >= 2; });
  for (const wire::Observed& observed : observed_) EXPECT_EQ(observed.pod, "pod");
}

TEST_F(ExaminationTest, OnlyTheOperatorConfiguresAndOnlyWithWhatPasses) {
  ConnectOperator("another key");
  EXPECT_EQ(digest_, "closed");
  ConnectOperator("key", R"({"egress": [{"hosts": ["localhost"]}]})");
  EXPECT_EQ(digest_, "");
  ConnectOperator("key");
  EXPECT_EQ(digest_, Digest({R"({"spec":{}})"}));
}

}  // namespace
}  // namespace proofbox::supervisor
