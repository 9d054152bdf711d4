#include "operator/sandbox/claim_backlog.h"

namespace proofbox {
namespace {

constexpr int kAtWorkInBurst = 4;
constexpr Duration kLongestBurst = 10s;
constexpr Duration kBetweenBursts = 1s;  // with shorter lulls it is one long load

}  // namespace

ClaimBacklog::Work::Work(ClaimBacklog& backlog) : backlog_(backlog) {
  const std::scoped_lock lock(backlog_.mutex_);
  if (const Instant now = SteadyTime(); backlog_.at_work_ < kAtWorkInBurst && now - backlog_.eased_ > kBetweenBursts)
    backlog_.began_ = now;
  ++backlog_.at_work_;
}

ClaimBacklog::Work::~Work() {
  const std::scoped_lock lock(backlog_.mutex_);
  if (backlog_.at_work_-- == kAtWorkInBurst) backlog_.eased_ = SteadyTime();
}

bool ClaimBacklog::IsInBurst() const {
  const std::scoped_lock lock(mutex_);
  const Instant now = SteadyTime();
  return (at_work_ >= kAtWorkInBurst || now - eased_ < kLull) && now - began_ < kLongestBurst;
}

}  // namespace proofbox
