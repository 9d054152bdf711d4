#include "lib/io/task.h"

#include <gtest/gtest.h>

namespace proofbox::io {
namespace {

Task<int> Doubled(Future<int> number, std::shared_ptr<int> /*held*/) { co_return 2 * co_await number; }

Task<> Store(Task<int> source, int& into) { into = co_await source; }

TEST(Task, GoesOnInsideTheCallbackAndTakesOnlyItsFirstCall) {
  const Future<int> number;
  int result = 0;
  Task<> task = Store(Doubled(number, nullptr), result);
  task.Start();
  EXPECT_EQ(result, 0);
  number.Setter()(21);
  number.Setter()(5);
  EXPECT_EQ(result, 42);
}

Task<> WaitHolding(std::function<void(int)>& setter, std::shared_ptr<int> held) {
  const Future<int> number;
  setter = number.Setter();
  *held = co_await number;
}

Task<> Nested(std::function<void(int)>& setter, std::shared_ptr<int> held) { co_await WaitHolding(setter, held); }

TEST(Task, DestroyingItFreesAllThatItAwaitsAndALateCallbackDoesNothing) {
  const auto held = std::make_shared<int>(0);
  std::function<void(int)> setter;
  Task<> task = Nested(setter, held);
  task.Start();
  EXPECT_GT(held.use_count(), 1);
  task = {};
  EXPECT_EQ(held.use_count(), 1);
  setter(1);
  EXPECT_EQ(*held, 0);
}

Task<int> Throwing() {
  throw std::runtime_error("why");
  co_return 0;
}

Task<> Catching(std::string& caught) {
  try {
    co_await Throwing();
  } catch (const std::exception& error) {
    caught = error.what();
  }
}

TEST(Task, PassesOnWhatItThrows) {
  std::string caught;
  Task<> task = Catching(caught);
  task.Start();
  EXPECT_EQ(caught, "why");
}

}  // namespace
}  // namespace proofbox::io
