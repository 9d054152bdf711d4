#include <gtest/gtest.h>

#include <csignal>

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  // No unit test has a reason to be left out.
  const testing::UnitTest& run = *testing::UnitTest::GetInstance();
  return run.skipped_test_count() + run.disabled_test_count() > 0 ? 1 : status;
}
