#include "operator/pool/pool_demand.h"

#include <algorithm>

namespace proofbox {

void PoolDemand::NoteClaim(TimePoint now, bool missed) {
  const TimePoint start = std::chrono::floor<std::chrono::seconds>(now);
  if (seconds.empty() || seconds.back().start < start) seconds.push_back({start});
  ++seconds.back().claims;
  seconds.back().misses += missed ? 1 : 0;
  while (seconds.front().start < now - kMemory) seconds.pop_front();
}

// A pod that waited an hour for a node says little about the next one.
void PoolDemand::NoteRefill(Duration took) {
  took = std::clamp<Duration>(took, 1s, std::min<Duration>(4 * refill_time.value_or(1min), 5min));
  constexpr int kRefillsInAverage = 32;
  refills = std::min(refills + 1, kRefillsInAverage);
  refill_time = ((refills - 1) * refill_time.value_or(took) + took) / refills;
}

PoolDemand DemandLog::Of(const ObjectKey& pool, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  return pools_.try_emplace(pool, PoolDemand{now}).first->second;
}

std::optional<Duration> DemandLog::RefillTimeOf(const ObjectKey& pool) const {
  const std::scoped_lock lock(mutex_);
  const auto found = pools_.find(pool);
  return found != pools_.end() ? found->second.refill_time : std::nullopt;
}

void DemandLog::NoteClaim(const ObjectKey& pool, TimePoint now, bool missed) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = pools_.find(pool); found != pools_.end()) found->second.NoteClaim(now, missed);
}

void DemandLog::NoteStart(const ObjectKey& pod, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  starts_[pod] = now;
}

void DemandLog::NoteEndOfStart(const ObjectKey& pod, const std::optional<ObjectKey>& ready_for, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  const auto start = starts_.extract(pod);
  if (const auto pool = start && ready_for ? pools_.find(*ready_for) : pools_.end(); pool != pools_.end())
    pool->second.NoteRefill(std::chrono::ceil<Duration>(now - start.mapped()));
}

void DemandLog::Forget(const ObjectKey& pool) {
  const std::scoped_lock lock(mutex_);
  pools_.erase(pool);
}

}  // namespace proofbox
