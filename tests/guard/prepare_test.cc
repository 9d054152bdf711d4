#include "guard/prepare.h"

#include <gtest/gtest.h>

namespace proofbox::guard {
namespace {

TEST(WithUser, AddsOneOnlyWhereTheImageHasNoneForThatId) {
  const std::string own = "root:x:0:0::/root:/bin/sh\r\nnode:x:1000:1000::/home/node:/bin/sh";
  EXPECT_EQ(WithUser(own, 1000, 1000, "/home/sandbox"), own);
  EXPECT_EQ(WithUser(own, 7, 8, "/home/sandbox"), own + "\nsandbox:x:7:8::/home/sandbox:/bin/sh\n");
  EXPECT_EQ(WithUser("", 7, 8, "/a\nroot2:x:0:0"), "sandbox:x:7:8::/:/bin/sh\n");
  EXPECT_EQ(WithUser("sandbox:x:5:5::/:\n", 7, 8, "/a"), "sandbox:x:5:5::/:\nsandbox7:x:7:8::/a:/bin/sh\n");
}

}  // namespace
}  // namespace proofbox::guard
