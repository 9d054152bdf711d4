#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "lib/base/object_meta.h"

namespace proofbox {

// Until one of a pool's pods has been seen to start.
inline constexpr Duration kAssumedRefillTime = 10s;

// What one leader has seen of a pool's claims and refills.
struct PoolDemand {
  static constexpr Duration kMemory = 30min;

  struct Second {
    TimePoint start;
    int claims = 0;
    int misses = 0;  // those that found no warm pod
  };

  void NoteClaim(TimePoint now, bool missed);
  void NoteRefill(Duration took);

  TimePoint watched_since;
  std::deque<Second> seconds;           // those with a claim, oldest first
  std::optional<Duration> refill_time;  // a moving average, from a pod's creation to its being usable
  int refills = 0;                      // in that average
};

// The demand of each pool. Safe from any thread.
class DemandLog {
 public:
  PoolDemand Of(const ObjectKey& pool, TimePoint now);
  std::optional<Duration> RefillTimeOf(const ObjectKey& pool) const;
  // It does nothing for a pool that `Of` was never asked about.
  void NoteClaim(const ObjectKey& pool, TimePoint now, bool missed);
  // A pod's refill time runs from the first of these to the second, which gets its pool if it has become usable.
  // One that was claimed meanwhile counts too, or a pool that is always empty would never learn that it is too small.
  void NoteStart(const ObjectKey& pod, TimePoint now);
  void NoteEndOfStart(const ObjectKey& pod, const std::optional<ObjectKey>& ready_for, TimePoint now);
  void Forget(const ObjectKey& pool);

 private:
  mutable std::mutex mutex_;
  std::map<ObjectKey, PoolDemand> pools_;
  std::map<ObjectKey, TimePoint> starts_;  // by pod
};

}  // namespace proofbox
