// The port's loop never runs, as if it were too busy to come round to it.

#include "supervisor/probe_port.h"

#include <netinet/in.h>

#include "lib/base/system.h"
#include "tests/support/loopback.h"

namespace proofbox::supervisor {
namespace {

class ProbePortTest : public LoopbackTest {
 protected:
  void SetUp() override {
    ASSERT_TRUE(port_.Listen(loop_, Local(), [this](std::string_view, Route) { return ++arrived_, false; }));
  }

  void Crowd(int socket_type, int clients, const std::string& line) {
    const sockaddr_in address{AF_INET, htons(port_.port()), {htonl(INADDR_LOOPBACK)}, {}};
    for (int i = 0; i < clients; ++i) {
      const Descriptor client(socket(AF_INET, socket_type, 0));
      ASSERT_EQ(connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
      ASSERT_EQ(send(client.get(), line.data(), line.size(), 0), line.size());
    }
    port_.CatchUp();
  }

  ProbePort port_;
  int arrived_ = 0;
};

TEST_F(ProbePortTest, AFewStrangersAreReadAndSpoilNothing) {
  Crowd(SOCK_DGRAM, 20, "junk\n");
  Crowd(SOCK_STREAM, 20, "junk\n");
  EXPECT_EQ(arrived_, 40);
  EXPECT_EQ(port_.Overruns(), 0);
}

TEST_F(ProbePortTest, LostDatagramsAreAnOverrun) {
  Crowd(SOCK_DGRAM, 200, std::string(60'000, 'x'));
  EXPECT_GT(port_.Overruns(), 0);
}

TEST_F(ProbePortTest, MoreConnectionsThanATurnCanReadAreAnOverrun) {
  Crowd(SOCK_STREAM, 300, "junk\n");
  EXPECT_GT(port_.Overruns(), 0);
}

}  // namespace
}  // namespace proofbox::supervisor
