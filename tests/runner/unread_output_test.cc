#include <gtest/gtest.h>

#include "runner/unread_output.h"

namespace proofbox::guard {
namespace {

using namespace wire::runner;

TEST(UnreadOutput, KeepsTheLatestAndCountsEveryByteOfTheRest) {
  for (const std::size_t size : {1, 1000, 65536}) {
    UnreadOutput unread;
    std::array<std::string, 2> written, kept;
    for (int turn = 0; turn < 200'000 && written[0].size() < 3'000'000; ++turn) {
      const Output output{turn % 2 == 1, std::string(size, static_cast<char>('a' + turn % 26))};
      written.at(turn % 2) += output.data;
      unread.Add(output);
    }
    const std::vector<Message> messages = unread.Take();
    const Dropped dropped = std::get<Dropped>(messages.front());
    for (std::size_t i = 1; i < messages.size(); ++i)
      kept.at(std::get<Output>(messages[i]).is_stderr ? 1 : 0) += std::get<Output>(messages[i]).data;
    EXPECT_TRUE(!kept[0].empty() && kept[0] == written[0].substr(dropped.stdout_bytes));
    EXPECT_TRUE(kept[1] == written[1].substr(dropped.stderr_bytes));
    EXPECT_LE(kept[0].size() + kept[1].size() + (messages.size() - 1) * sizeof(Output), UnreadOutput::kLimit);
    EXPECT_TRUE(unread.Take().empty());
  }
}

TEST(RunnerFrames, AreTakenOnlyWholeAndRefusedByTheirLengthAlone) {
  const std::string frames = EncodeFrame(Input{std::string("a\0\xff", 3)}) + EncodeFrame(Signal{7, 15});
  std::string_view partial = std::string_view(frames).substr(0, 7), whole = frames;
  EXPECT_FALSE(TakeFrame(partial).value());
  EXPECT_EQ(partial.size(), 7);
  EXPECT_EQ(std::get<Input>(TakeFrame(whole).value().value_or(Unknown())).data.size(), 3);
  EXPECT_EQ(std::get<Signal>(TakeFrame(whole).value().value_or(Unknown())).number, 15);
  std::string_view huge("J\x7f\0\0\0", 5);
  EXPECT_FALSE(TakeFrame(huge));
}

}  // namespace
}  // namespace proofbox::guard
