#include <gtest/gtest.h>

#include <future>

#include "lib/kube/controller.h"
#include "lib/kube/watchdog.h"

namespace proofbox::kube {
namespace {

class WorkQueueTest : public testing::Test {
 protected:
  WorkQueue queue_;
  const ObjectKey a_{"ns", "a"}, b_{"ns", "b"};
  const Instant now_ = SteadyTime();
};

TEST_F(WorkQueueTest, AKeyWaitsOnceAndKeepsItsPlace) {
  for (const ObjectKey& key : {a_, b_, a_}) queue_.Add(key);
  EXPECT_EQ(queue_.TryTake(now_), a_);
  EXPECT_EQ(queue_.TryTake(now_), b_);
  EXPECT_FALSE(queue_.TryTake(now_));
}

TEST_F(WorkQueueTest, UrgentKeysTakeEveryOtherTurnButNeverASecondWorker) {
  queue_.Add(a_);
  ASSERT_EQ(queue_.TryTake(now_), a_);
  queue_.AddUrgently(a_);
  for (const char* name : {"1", "2", "3", "4", "x"}) queue_.Add({"ns", name});
  for (const char* name : {"x", "y", "x"}) queue_.AddUrgently({"ns", name});
  std::string order;
  while (const auto key = queue_.TryTake(now_)) {
    order += key->name;
    if (key->name == "2") queue_.Done(a_);
  }
  EXPECT_EQ(order, "x1y2a34");
}

TEST_F(WorkQueueTest, AKeyIsWithOneWorkerAndNoChangeIsLost) {
  queue_.Add(a_);
  ASSERT_EQ(queue_.TryTake(now_), a_);
  queue_.Add(a_);
  EXPECT_FALSE(queue_.TryTake(now_));
  queue_.Done(a_);
  EXPECT_EQ(queue_.TryTake(now_), a_);
  queue_.Done(a_);
  EXPECT_FALSE(queue_.TryTake(now_));
}

TEST_F(WorkQueueTest, TheEarliestTimeHolds) {
  for (const Duration delay : {5s, 2s, 9s}) queue_.AddAt(a_, now_ + delay);
  EXPECT_FALSE(queue_.TryTake(now_ + 1s));
  EXPECT_EQ(queue_.TryTake(now_ + 2s), a_);
  queue_.Done(a_);
  EXPECT_FALSE(queue_.TryTake(now_ + 10s));
}

TEST_F(WorkQueueTest, AControllerComesBackAfterAnErrorAnExceptionOrARecheck) {
  std::promise<void> finished;
  int calls = 0;
  const Controller controller("test", queue_, 2, [&](const ObjectKey&) -> ApiResult<Recheck> {
    if (++calls == 1) return tl::unexpected(ApiError{409});
    if (calls == 2) throw std::runtime_error("on purpose");
    if (calls == 3) return 1ms;
    finished.set_value();
    return std::nullopt;
  });
  queue_.Add(a_);
  EXPECT_EQ(finished.get_future().wait_for(60s), std::future_status::ready);
}

TEST(Watchdog, FiresOnlyOnceItsLatestDeadlineHasPassed) {
  std::promise<void> fired;
  const auto done = fired.get_future();
  Watchdog watchdog(SteadyTime() + 1h, [&] { fired.set_value(); });
  EXPECT_EQ(done.wait_for(20ms), std::future_status::timeout);
  watchdog.Move(Instant());
  EXPECT_EQ(done.wait_for(60s), std::future_status::ready);
}

}  // namespace
}  // namespace proofbox::kube
