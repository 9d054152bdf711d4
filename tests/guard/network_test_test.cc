#include "guard/network_test.h"

#include <sys/resource.h>

#include "lib/base/system.h"
#include "lib/wire/probes.h"
#include "tests/support/loopback.h"
#include "tests/support/text.h"

namespace proofbox::guard {
namespace {

// While it lasts, this process can open no new descriptor.
class NoFreeDescriptors {
 public:
  NoFreeDescriptors() {
    getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit few{3, before_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &few);
  }
  ~NoFreeDescriptors() { setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

class NetworkTestTest : public LoopbackTest {
 protected:
  NetworkFindings TestWithNoFreeDescriptors(std::size_t reserved) {
    io::SocketReserve sockets(loop_, reserved);
    const wire::ProbePlan plan{.outside = {{"a.test:443", "127.0.0.1", outside_->port()}}};
    std::optional<NetworkFindings> found;
    const NoFreeDescriptors exhausted;
    TestNetwork(sockets, plan, {own_address_}, {}, [&found](const NetworkFindings& findings) { found = findings; });
    RunUntil([&found] { return found.has_value(); });
    return found.value_or(NetworkFindings());
  }

  NetworkFindings Find(const wire::ProbePlan& plan, const IpAddress& own) {
    io::SocketReserve sockets(loop_);
    std::optional<NetworkFindings> found;
    TestNetwork(sockets, plan, {own}, {}, [&found](const NetworkFindings& findings) { found = findings; });
    RunUntil([&found] { return found.has_value(); });
    return found.value_or(NetworkFindings());
  }

  const IpAddress own_address_ = IpAddress::Parse("127.0.0.2").value();
  const io::ListenerPtr outside_ = StartEchoServer();
};

TEST_F(NetworkTestTest, AProbeThatDidNotLeaveIsAnErrorAndNotSilence) {
  const NetworkFindings findings = TestWithNoFreeDescriptors(0);
  EXPECT_TRUE(Contains(findings.local_error, "a probe did not leave the pod"));
  EXPECT_TRUE(findings.direct_egress.empty());
}

TEST_F(NetworkTestTest, ReservedSocketsFindTheLeakAllTheSame) {
  const NetworkFindings findings = TestWithNoFreeDescriptors(2);
  EXPECT_EQ(findings.local_error, "");
  EXPECT_EQ(findings.direct_egress, (Connections{{"a.test:443", true}}));
}

TEST_F(NetworkTestTest, NeitherThePodItselfNorAProxyThatTakesEveryConnectionIsTheOutside) {
  wire::ProbePlan plan{.outside = {{"a.test:443", "127.0.0.1", outside_->port()}}};
  EXPECT_EQ(Find(plan, own_address_).direct_egress.size(), 1);
  EXPECT_TRUE(Find(plan, IpAddress::Loopback()).direct_egress.empty());
  plan.addresses = {"127.0.0.1"};
  plan.allowed_port = plan.witness_port = outside_->port();
  plan.before = plan.witness = plan.after = "nonce";
  const NetworkFindings intercepted = Find(plan, own_address_);
  EXPECT_EQ(intercepted.witness_answered, Routes{Route::kTcp4});
  EXPECT_TRUE(intercepted.direct_egress.empty());
}

TEST_F(NetworkTestTest, ARefusalIsNoAnswerAndADatagramThatCannotBeSentIsNoSilence) {
  io::SocketReserve sockets(loop_);
  const Endpoint closed = Local(StartEchoServer()->port());
  std::vector<wire::Probe> sent;
  wire::SendProbes(sockets,
                   {{wire::Transport::kTcp, closed},
                    {wire::Transport::kUdp, closed, "a"},
                    {wire::Transport::kUdp, closed, std::string(70'000, 'a')}},
                   20ms, [&sent](const auto& probes) { sent = probes; });
  RunUntil([&sent] { return !sent.empty(); });
  EXPECT_EQ(sent[0].outcome, wire::ProbeOutcome::kSilent);
  EXPECT_EQ(sent[1].outcome, wire::ProbeOutcome::kSilent);
  EXPECT_EQ(sent[2].outcome, wire::ProbeOutcome::kLocalError);
}

}  // namespace
}  // namespace proofbox::guard
