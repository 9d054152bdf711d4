#pragma once

#include <deque>
#include <set>

#include "operator/control/controllers.h"
#include "tests/simulation/api_server.h"

namespace proofbox::simulation {

inline RootKey Key() { return {"1-a", "secret"}; }

// The real controllers, moved one step at a time.
class Leader : public kube::Transport {
 public:
  using Network = std::function<Result<kube::Reply>(const kube::Request&)>;

  // It starts from fresh lists.
  Leader(ApiServer& api, Network network, std::function<std::string()> unique);

  // Each takes any number as its choice, and gives whether there was something to do.
  bool DeliverEvent(std::size_t choice);
  bool Reconcile(std::size_t choice);

  // With its watches caught up, which the sweeper's delays stand for. It takes its time from the API server's.
  void TendStore(const CallStore& call_store);

  // Without a clock, no time passes for verdicts, so no evidence goes stale.
  void UseClock(std::function<Instant()> now);

  bool busy() const { return busy_; }
  std::optional<TimePoint> NextTimer() const;
  Controllers& controllers() { return controllers_; }

 private:
  struct Watch {
    std::string plural;
    kube::Store* store;
    std::size_t next;
  };

  bool RunOperation();
  Result<kube::Reply> Send(const kube::Request& request) override { return network_(request); }
  Result<kube::Reply> Stream(const std::string&, std::stop_token, const OnData&) override {
    return Fail("not modelled");
  }

  ApiServer& api_;
  Network network_;
  const Settings settings_;
  kube::Client client_{*this, "simulation"};
  Controllers controllers_;
  std::deque<std::function<void()>> operations_;  // which Reconcile does in place of a key now and then
  std::vector<Watch> watches_;
  std::set<std::tuple<TimePoint, std::size_t, ObjectKey>> timers_;
  bool busy_ = false, has_clock_ = false;
};

}  // namespace proofbox::simulation
