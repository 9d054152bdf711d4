#include "tests/support/pool_model.h"

#include <random>

#include "operator/pool/plan_pool_size.h"

namespace proofbox {

std::vector<int> RandomClaims(int seed, Duration length, const std::function<double(Duration)>& claims_a_second) {
  std::mt19937 random(seed);
  std::vector<int> claims;
  for (Duration time{}; time < length; time += 1s)
    claims.push_back(claims_a_second(time) > 0 ? std::poisson_distribution(claims_a_second(time))(random) : 0);
  return claims;
}

PoolRun RunPool(const AutoscaleRange& range, Duration refill_time, const std::vector<int>& claims) {
  std::mt19937 random(claims.size());
  std::uniform_real_distribution<> spread(0.5, 1.5);
  TimePoint now = TimePoint() + 1000h;
  PoolDemand demand{now};
  PoolSize size;
  PoolRun run;
  int warm = range.min;
  std::multimap<TimePoint, Duration> starting;  // when each will be warm, and how long it will have taken
  std::multimap<TimePoint, Duration> claimed_while_starting;
  for (const int count : claims) {
    for (auto& pods = claimed_while_starting; !pods.empty() && pods.begin()->first <= now; pods.erase(pods.begin()))
      demand.NoteRefill(pods.begin()->second);
    for (; !starting.empty() && starting.begin()->first <= now; starting.erase(starting.begin()), ++warm)
      demand.NoteRefill(starting.begin()->second);
    for (int i = 0; i < count; ++i, ++run.claims) {
      demand.NoteClaim(now, warm == 0);
      if (warm == 0 && !starting.empty()) claimed_while_starting.insert(starting.extract(starting.begin()));
      if (warm > 0) --warm, ++run.warm_hits;
    }
    // The operator looks after each claim, and once a period.
    if (count > 0 || now.time_since_epoch() % kShrinkPeriod == 0s)
      size = range.min < range.max ? PlanPoolSize(range, size, demand, now) : PoolSize{range.min};
    while (warm + std::ssize(starting) > size.replicas)
      starting.empty() ? void(--warm) : void(starting.erase(--starting.end()));
    while (warm + std::ssize(starting) < size.replicas) {
      const auto takes = std::chrono::ceil<Duration>(spread(random) * refill_time);
      starting.emplace(now + takes, takes);
    }
    const int pods = warm + static_cast<int>(starting.size());
    run.idle_pod_seconds += pods;
    run.most_pods = std::max(run.most_pods, pods);
    run.sizes.push_back(size.replicas);
    now += 1s;
  }
  return run;
}

}  // namespace proofbox
