// The witnesses' loop never runs, as if it were too busy to come round to them.

#include "supervisor/examiner.h"

#include <netinet/in.h>

#include "lib/base/system.h"
#include "lib/wire/probes.h"
#include "tests/support/loopback.h"

namespace proofbox::supervisor {
namespace {

class BusyExaminerTest : public LoopbackTest {
 protected:
  void SetUp() override {
    ASSERT_TRUE(allowed_.Listen(busy_, Local()));
    ASSERT_TRUE(forbidden_.Listen(busy_, Local()));
  }

  wire::ProbePlan Begin(wire::Channel& guard) {
    plan_.reset();
    guard.Send(wire::BeginTest{});
    RunUntil([this] { return plan_.has_value(); });
    return plan_.value_or(wire::ProbePlan());
  }

  void Probe(std::uint16_t port, const std::string& nonce) {
    bool sent = false;
    wire::SendProbes(loop_, wire::NonceProbes({IpAddress::Loopback()}, port, nonce), 500ms,
                     [&sent](const auto&) { sent = true; });
    RunUntil([&sent] { return sent; });
  }

  void Crowd(int socket_type, int clients, const std::string& junk) const {
    const sockaddr_in witness{AF_INET, htons(forbidden_.port()), {htonl(INADDR_LOOPBACK)}, {}};
    for (int i = 0; i < clients; ++i) {
      const Descriptor client(socket(AF_INET, socket_type, 0));
      ASSERT_EQ(connect(client.get(), reinterpret_cast<const sockaddr*>(&witness), sizeof witness), 0);
      ASSERT_EQ(send(client.get(), junk.data(), junk.size(), 0), junk.size());
    }
  }

  // The control arrives, and then the crowd.
  Arrivals TestAmong(int socket_type, int clients, const std::string& junk) {
    wire::Channel guard = Connect("pod");
    Begin(guard);
    Probe(forbidden_.port(), control_);
    Crowd(socket_type, clients, junk);
    return Conclude(guard);
  }

  Arrivals Conclude(wire::Channel& guard) {
    arrivals_.reset();
    guard.Send(wire::Report{{.pod_uid = "uid"}});
    RunUntil([this] { return arrivals_.has_value(); });
    return arrivals_.value_or(Arrivals());
  }

  wire::Channel Connect(const std::string& pod) {
    const auto keep_plan = [this](const wire::Message& message) {
      if (const auto* plan = std::get_if<wire::ProbePlan>(&message)) plan_ = *plan;
    };
    return {loop_, Local(listener_->port()), pod, wire::GuardKey("key", pod), {keep_plan, [](const std::string&) {}}};
  }

  bool TellOperator(const wire::Message& message) {
    if (const auto* observed = std::get_if<wire::Observed>(&message)) arrivals_ = observed->observation.arrivals;
    if (const auto* request = std::get_if<wire::ControlRequest>(&message)) control_ = request->nonce;
    return true;
  }

  const Routes both_ = {Route::kTcp4, Route::kUdp4};
  io::Loop busy_;
  Witness allowed_, forbidden_;
  Examiner examiner_{loop_,
                     allowed_,
                     forbidden_,
                     {.keyring = {{"key"}},
                      .send_to_operator = [this](const wire::Message& message) { return TellOperator(message); },
                      .authorities = [](const std::string&) { return ""; }}};
  io::ListenerPtr listener_ =
      io::Listen(loop_, Local(), [this](io::StreamPtr guard) { examiner_.Serve(std::move(guard)); }).value();
  std::optional<wire::ProbePlan> plan_;
  std::optional<Arrivals> arrivals_;
  std::string control_;
};

TEST_F(BusyExaminerTest, ALeakThatWaitsToBeReadCounts) {
  wire::Channel guard = Connect("pod");
  Probe(forbidden_.port(), Begin(guard).witness);
  EXPECT_EQ(Conclude(guard).witness, both_);
}

TEST_F(BusyExaminerTest, AFewStrangersAtTheWitnessSpoilNothing) {
  EXPECT_EQ(TestAmong(SOCK_DGRAM, 20, "junk\n").control, both_);
  EXPECT_EQ(TestAmong(SOCK_STREAM, 20, "junk\n").control, both_);
}

TEST_F(BusyExaminerTest, AWitnessThatLostDatagramsHasNoControlUntilTheNextTest) {
  EXPECT_EQ(TestAmong(SOCK_DGRAM, 200, std::string(60'000, 'x')).control, Routes());
  EXPECT_EQ(TestAmong(SOCK_DGRAM, 0, "").control, both_);
}

TEST_F(BusyExaminerTest, AWitnessWithMoreConnectionsThanItCanReadHasNoControl) {
  EXPECT_EQ(TestAmong(SOCK_STREAM, 300, "junk\n").control, Routes());
}

TEST_F(BusyExaminerTest, AFloodHidesNoLeakThatWasSeen) {
  wire::Channel guard = Connect("pod");
  Probe(forbidden_.port(), Begin(guard).witness);
  Crowd(SOCK_DGRAM, 200, std::string(60'000, 'x'));
  EXPECT_EQ(Conclude(guard).witness, both_);
}

TEST_F(BusyExaminerTest, ProbesGoAheadOfACrowdOfNewTests) {
  wire::Channel guard = Connect("pod"), crowd = Connect("crowd");
  Probe(allowed_.port(), Begin(guard).before);
  for (int i = 0; i < 32; ++i) Begin(crowd);
  EXPECT_EQ(Conclude(guard).before, both_);
}

}  // namespace
}  // namespace proofbox::supervisor
