#include "supervisor/proxy/buffer_budget.h"

#include "tests/support/loopback.h"

namespace proofbox::supervisor {
namespace {

using BufferBudgetTest = LoopbackTest;

TEST_F(BufferBudgetTest, EachPodHasItsOwnFewLargeTransfersAndTheOneThatHoldsMostLosesSome) {
  BufferBudget budget(loop_);
  budget.SetLimit(1000);
  std::vector<std::shared_ptr<const BufferBudget::Transfer>> transfers;
  std::vector<std::string> stopped;
  const auto add = [&](const std::string& pod, std::size_t size) {
    const auto stop = [&, pod, index = transfers.size()] {
      stopped.push_back(pod);
      transfers[index].reset();
    };
    return transfers.emplace_back(budget.Add({pod, [size] { return size; }, stop}))->may_grow();
  };
  for (std::size_t i = 0; i < io::kLargeTransfersPerPod; ++i) EXPECT_TRUE(add("greedy", 100));
  EXPECT_FALSE(add("greedy", 100));
  EXPECT_TRUE(add("other", 300));
  RunUntil([&] { return !stopped.empty(); });
  EXPECT_EQ(stopped, (std::vector<std::string>{"greedy", "greedy"}));
}

}  // namespace
}  // namespace proofbox::supervisor
