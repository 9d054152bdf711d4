#include "operator/control/node_reads.h"

#include <gtest/gtest.h>

#include "tests/support/scripted_transport.h"

namespace proofbox {
namespace {

// Its nodes reboot before every request.
class RebootingServer : public ScriptedTransport {
 public:
  Result<kube::Reply> Send(const kube::Request&) override {
    const std::string body = Cat(R"({"status": {"nodeInfo": {"bootID": "boot-)", ++boots_, R"("}}})");
    if (const auto act = std::exchange(meanwhile, nullptr)) act();
    return kube::Reply{status, body};
  }

  std::function<void()> meanwhile;
  int status = 200;

 private:
  int boots_ = 0;
};

class NodeReadsTest : public testing::Test {
 protected:
  std::string BootAfter(NodeReads::Moment moment, const std::string& node = "a") {
    const auto facts = reads_.After(moment, node);
    return facts ? facts->boot_id : "failed";
  }

  RebootingServer api_;
  kube::Client client_{api_, "test"};
  NodeReads reads_{client_};
};

TEST_F(NodeReadsTest, OneReadServesAllThatCameBeforeItOnThatNode) {
  const auto first = reads_.Now();
  const auto second = reads_.Now();
  EXPECT_EQ(BootAfter(first), "boot-1");
  EXPECT_EQ(BootAfter(second), "boot-1");
  EXPECT_EQ(BootAfter(second, "b"), "boot-2");
  EXPECT_EQ(BootAfter(reads_.Now()), "boot-3");
}

TEST_F(NodeReadsTest, AReadThatWasUnderWayDoesNotServe) {
  NodeReads::Moment during = 0;
  api_.meanwhile = [&] { during = reads_.Now(); };
  EXPECT_EQ(BootAfter(reads_.Now()), "boot-1");
  EXPECT_EQ(BootAfter(during), "boot-2");
}

TEST_F(NodeReadsTest, AnOlderReadDoesNotStandInForOneThatFails) {
  EXPECT_EQ(BootAfter(reads_.Now()), "boot-1");
  api_.status = 403;
  EXPECT_EQ(BootAfter(reads_.Now()), "failed");
}

}  // namespace
}  // namespace proofbox
