#pragma once

#include <gtest/gtest.h>

#include <string_view>

namespace proofbox {

inline testing::AssertionResult Contains(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess() << part << " is in: " << text;
  return testing::AssertionFailure() << part << " is not in: " << text;
}

}  // namespace proofbox
