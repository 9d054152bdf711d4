#pragma once

#include <cstdint>
#include <exception>

namespace proofbox::policy {

inline constexpr std::int64_t kWorkLimit = 100'000'000;

struct TooComplex : std::exception {};

// Counts steps and not time, so that every machine gives the same answer. A step is about one comparison.
class Budget {
 public:
  explicit Budget(std::int64_t steps = kWorkLimit) : left_(steps) {}

  void Spend(std::size_t steps) {
    left_ -= static_cast<std::int64_t>(steps);
    if (left_ < 0) throw TooComplex();
  }

  // For what is kept, which bounds memory too.
  void Store(std::size_t bytes) { Spend(2 * bytes); }

 private:
  std::int64_t left_;
};

}  // namespace proofbox::policy
