// One client, with or without a key, cannot use up what another needs.

#include <future>

#include "tests/gateway/served_fixture.h"

namespace proofbox::gateway {
namespace {

std::string Frame(char type, char flags, int stream, std::string_view payload) {
  std::string frame = {
      '\0', static_cast<char>(payload.size() >> 8), static_cast<char>(payload.size()), type, flags, '\0',
      '\0', static_cast<char>(stream >> 8),         static_cast<char>(stream)};
  return frame.append(payload);
}

class FairSharesTest : public ServedTest {
 protected:
  // An HTTP/2 client with no key and a window of 0, so that no answer can be sent to it.
  std::shared_ptr<Peer> Stall(int requests) {
    using namespace std::string_view_literals;
    std::string bytes = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + Frame(4, 0, 0, "\0\4\0\0\0\0"sv);
    for (int number = 0; number < requests; ++number)
      bytes += Frame(1, 5, 2 * number + 1,
                     "\x82\x87\x84\x01\x08"
                     "api.test"sv);  // GET https://api.test/
    auto peer = std::make_shared<Peer>();
    io::Dial(loop_, Local(first_.listener->port()), 30s, [this, peer, bytes](const Result<io::StreamPtr>& stream) {
      const auto send = [peer, bytes](const auto& secured) {
        ASSERT_TRUE(secured) << secured.error().why;
        peer->stream->Write(bytes);
        Collect(peer);
      };
      trust_.Connect(peer->stream = stream.value(), "api.test", send, true);
    });
    return peer;
  }
};

TEST_F(FairSharesTest, CallsWithNoKeyHaveASmallBudgetAndAShortDeadlineOfTheirOwn) {
  const std::string key = PutKey("main", 1);
  const Json sandbox = Create(key);
  std::vector<std::shared_ptr<Peer>> strangers(12);
  for (std::size_t index = 0; index < strangers.size(); ++index) strangers[index] = Stall(index < 2 ? 1000 : 100);
  RunUntil([this] { return first_.server.open_calls() >= limit::kKeylessCalls; });
  EXPECT_EQ(IdsOf(key).size(), 1);
  RunUntil([&] { return std::ranges::none_of(strangers, [](const auto& each) { return each->received.empty(); }); });
  EXPECT_EQ(IdsOf(key).size(), 1);
  EXPECT_LE(first_.server.open_calls(), limit::kKeylessCalls + 1);

  const auto keyed = Begin(first_, "POST /mcp", With(key), Dump(ToolCallFor(sandbox, "sleep")));
  RunUntil([&] { return sleepers_ == 1 && first_.server.open_calls() == 1; });
  EXPECT_FALSE(keyed->ended);
  for (const auto& each : strangers) each->stream->Close();
}

TEST_F(FairSharesTest, ALongListingIsPrintedOffTheLoopAndHoldsUpOnlyItsOwnKey) {
  const std::string busy = PutKey("busy", 1), other = PutKey("other", 1);
  const auto list = [this](const Json& sandbox) {
    return Begin(first_, "POST /filesystem.Filesystem/ListDir", Into(sandbox) + "\r\nContent-Type: application/json",
                 R"({"depth": 2000})");
  };
  const Json its_sandbox = Create(busy);
  // This takes the one thread that the key may have.
  std::promise<void> release;
  const auto occupy = [](Workers& workers, std::string party, std::shared_future<void> released) -> Task<> {
    const std::function<int()> wait = [released] { return released.wait(), 0; };
    co_await workers.Run(party, wait);
  };
  Task<> occupying = occupy(first_.context.budgets.workers, OwnerPartOf(TextAt(its_sandbox, "sandboxID")),
                            release.get_future().share());
  occupying.Start();

  const auto held_up = list(its_sandbox);
  EXPECT_EQ(ListAt(Await(list(Create(other))).json(), "entries").size(), 2000);
  EXPECT_TRUE(held_up->received.empty());
  release.set_value();
  EXPECT_EQ(ListAt(Await(held_up).json(), "entries").size(), 2000);
}

TEST_F(FairSharesTest, ARequestOfVeryManyValuesIsRefused) {
  const std::string many = Dump({{"metadata", std::vector<int>(limit::kValuesInMessage)}});
  EXPECT_EQ(Ask(PutKey("main", 1), "POST /sandboxes", many).status, 413);
}

TEST_F(FairSharesTest, EachPartyHasOneStepInARoundHoweverManyItHasReady) {
  std::string order;
  Turns turns(loop_);
  for (const char* party : {"a", "a", "a", "b", "b"}) turns.Wait(party, [&order, party] { order += party; });
  RunUntil([&order] { return order.size() == 5; });
  EXPECT_EQ(order, "ababa");
}

TEST(Crowd, TheOwnerThatHasMostGivesUpItsOldest) {
  Crowd<std::string> crowd;
  for (const char* member : {"a1", "b1", "b2"}) crowd.Add({member[0]}, std::make_shared<std::string>(member));
  EXPECT_EQ(*crowd.FirstToGiveWay([](const std::string&) { return true; }), "b1");
}

}  // namespace
}  // namespace proofbox::gateway
