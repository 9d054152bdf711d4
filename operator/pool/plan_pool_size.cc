#include "operator/pool/plan_pool_size.h"

#include <algorithm>
#include <cmath>

#include "lib/api/reasons.h"
#include "lib/base/text.h"

namespace proofbox {
namespace {

// Bursts come in waves, so a pool stays ready for the last one this long.
constexpr Duration kPeakMemory = 5min;
// Claims that come at random exceed their mean by this many standard deviations about one time in a hundred, or less.
constexpr double kSafetyMargin = 3;

struct Load {
  int claims = 0;  // in all that is remembered
  int peak = 0;    // the most within one refill time, lately
  int misses = 0;  // within the last refill time
};

Load Measure(const PoolDemand& demand, Duration refill_time, TimePoint now) {
  Load load;
  int in_window = 0;
  auto first_in_window = demand.seconds.begin();
  for (const PoolDemand::Second& second : demand.seconds) {
    in_window += second.claims;
    for (; first_in_window->start < second.start - refill_time; ++first_in_window) in_window -= first_in_window->claims;
    if (second.start >= now - PoolDemand::kMemory) load.claims += second.claims;
    if (second.start >= now - kPeakMemory) load.peak = std::max(load.peak, in_window);
    if (second.start >= now - refill_time) load.misses += second.misses;
  }
  return load;
}

int PodsNeededFor(const Load& load, Duration watched, Duration refill_time) {
  const double mean = load.claims * (1.0 * refill_time / std::clamp(watched, kPeakMemory, PoolDemand::kMemory));
  const int for_steady_claims = static_cast<int>(std::ceil(mean + kSafetyMargin * std::sqrt(mean)));
  // A miss shows that demand is outrunning the pool, so the next peak may be higher.
  return std::max(for_steady_claims, load.peak + std::min(load.misses, load.peak / 4));
}

// The estimate wavers under steady claims, and a pool that followed it would keep deleting pods and making them.
int MostTolerated(int needed) { return needed == 0 ? 0 : needed + std::max(3, needed); }

}  // namespace

PoolSize PlanPoolSize(const AutoscaleRange& range, const PoolSize& last, const PoolDemand& demand, TimePoint now) {
  const bool was_chosen = !last.why.cause.reason.empty();
  const Duration refill_time = std::chrono::ceil<std::chrono::seconds>(
      demand.refill_time.value_or(was_chosen ? last.why.refill_time : kAssumedRefillTime));
  const auto watched = std::chrono::floor<Duration>(now - demand.watched_since);
  const Load load = Measure(demand, refill_time, now);
  const int needed = PodsNeededFor(load, watched, refill_time);

  int replicas = std::max(last.replicas, needed);
  // A new leader has not seen the claims that the stored size was chosen for.
  const bool may_shrink = watched >= kPeakMemory && now - last.why.changed_at >= kShrinkPeriod;
  const bool shrinks = may_shrink && replicas > MostTolerated(needed);
  if (shrinks) replicas = (replicas + needed) / 2;
  replicas = std::max(range.min, std::min(replicas, range.max));

  const char* const why = replicas < needed                                         ? reason::kAtMaximum
                          : replicas == range.min && needed < std::max(replicas, 1) ? reason::kAtMinimum
                          : replicas > needed                                       ? reason::kShrinking
                                                                                    : reason::kFollowingDemand;
  // With the size unchanged, only news that `max` holds it back, or no longer does, is worth a write.
  if (was_chosen && last.replicas == replicas &&
      (why == std::string_view(reason::kAtMaximum)) == (last.why.cause.reason == reason::kAtMaximum))
    return last;
  const std::string message =
      Cat("Demand calls for ", needed, " warm pods", needed > replicas ? Cat(", and the pool may have ", replicas) : "",
          ". A refill takes ", refill_time / 1s, " s. Up to ", load.peak,
          " claims came within that time in the last 5 minutes, ", load.misses, " just found no warm pod, and ",
          load.claims, " came in the last 30 minutes.");
  return {replicas, {{why, message}, std::chrono::floor<std::chrono::seconds>(now), refill_time}};
}

}  // namespace proofbox
