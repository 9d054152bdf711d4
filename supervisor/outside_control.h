#pragma once

#include <map>

#include "supervisor/network_test_server.h"
#include "supervisor/proxy/rules.h"
#include "supervisor/proxy/upstreams.h"

namespace proofbox::supervisor {

// The hosts that `direct-egress` may try: the chart's, and the first few that the policy allows by their full name.
// For a host behind the upstream proxy it is that proxy, which is all that the supervisor itself can reach.
struct OutsideHost {
  policy::Target target;
  bool of_policy = false;  // then the policy's rules decide which of its addresses may be dialled
};
std::map<std::string, OutsideHost> OutsideHostsOf(const Rules& rules);

// The control of `direct-egress`. Once a minute, for all of its guards, the supervisor connects to those hosts and
// sends nothing. It must last as long as the loop runs.
class OutsideControlRunner {
 public:
  using OnChange = std::function<void(const OutsideTargets&)>;

  OutsideControlRunner(io::Loop& loop, Upstreams& upstreams, const Rules& rules, OnChange on_change)
      : upstreams_(upstreams), rules_(rules), on_change_(std::move(on_change)), timer_(loop) {}

  // For when the rules have changed. The tries begin after `delay`, or at StartNow.
  void Update(Duration delay);
  void StartNow();

 private:
  struct Reached {
    wire::OutsideTarget target;
    Instant when;
  };

  void StartRound();
  void Try(const std::string& name, const std::vector<IpAddress>& addresses);
  void FinishStep(int round);
  bool MayDial(const OutsideHost& host, const IpAddress& address) const;
  bool IsPending() const;  // whether new pods still wait for a first target
  void EndRound();
  void Publish();

  Upstreams& upstreams_;
  const Rules& rules_;
  const OnChange on_change_;
  std::map<std::string, OutsideHost> hosts_;
  std::map<std::pair<std::string, bool>, Reached> reached_;  // by name, and whether over IPv4
  int quick_rounds_left_ = 0;
  int round_ = 0;       // what an earlier one brings back is dropped
  int unfinished_ = 0;  // its lookups and dials
  bool start_due_ = false;
  io::Timer timer_;
};

}  // namespace proofbox::supervisor
