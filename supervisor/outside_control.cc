#include "supervisor/outside_control.h"

#include "lib/policy/match/addresses.h"

namespace proofbox::supervisor {
namespace {

constexpr std::size_t kMostHostsOfPolicy = 4;
constexpr Duration kPeriod = 1min;
constexpr Duration kReachedHoldsFor = 150s;  // one failed try must not change every pod's evidence
constexpr Duration kLongestRound = 10s;
constexpr Duration kLongestQuickRound = 1500ms;  // new pods wait for these
// A supervisor's own NetworkPolicy can come into force a moment after its rules do.
constexpr int kQuickRounds = 3;
constexpr Duration kBetweenQuickRounds = 200ms;

bool IsServiceName(const std::string& name) { return (name + ".").find(".svc.") != std::string::npos; }

}  // namespace

std::map<std::string, OutsideHost> OutsideHostsOf(const Rules& rules) {
  std::map<std::string, OutsideHost> hosts;
  const auto add = [&](const policy::Target& target, bool of_policy) {
    const policy::Target* proxy = rules.settings.ProxyFor(target.host);
    const OutsideHost host = proxy != nullptr ? OutsideHost{*proxy} : OutsideHost{target, of_policy};
    hosts.emplace(host.target.ToString(), host);
  };
  for (const policy::Rule& rule : rules.policy.egress.allows()) {
    for (const policy::HostPattern& pattern : rule.hosts) {
      if (hosts.size() == kMostHostsOfPolicy) break;
      if (pattern.wildcard != policy::HostPattern::Wildcard::kNone || IsServiceName(pattern.base.text)) continue;
      const policy::Target target{pattern.base, rule.ports.at(0)};
      if (rules.policy.egress.For(target).Connection()) add(target, true);
    }
  }
  for (const policy::Target& target : rules.settings.direct_egress_targets) add(target, false);
  return hosts;
}

void OutsideControlRunner::Update(Duration delay) {
  auto hosts = OutsideHostsOf(rules_);
  const std::size_t dropped = std::erase_if(reached_, [&](const auto& entry) {
    const auto host = hosts.find(entry.first.first);
    return host == hosts.end() || !MayDial(host->second, IpAddress::Parse(entry.second.target.address).value());
  });
  const bool same_hosts =
      std::ranges::equal(hosts, hosts_, [](const auto& a, const auto& b) { return a.first == b.first; });
  hosts_ = std::move(hosts);
  if (same_hosts && dropped == 0 && !reached_.empty()) return;
  start_due_ = true;
  ++round_;
  quick_rounds_left_ = kQuickRounds;
  Publish();
  timer_.Start(delay, [this] { StartRound(); });
}

void OutsideControlRunner::StartNow() {
  if (start_due_) StartRound();
}

void OutsideControlRunner::StartRound() {
  start_due_ = false;
  timer_.Start(quick_rounds_left_ > 0 ? kLongestQuickRound : kLongestRound, [this] { EndRound(); });
  const int round = ++round_;
  unfinished_ = static_cast<int>(hosts_.size()) + 1;
  for (const auto& [name, host] : hosts_) {
    const auto on_resolved = [this, name = name, round](const Result<std::vector<IpAddress>>& addresses) {
      if (addresses && round == round_) Try(name, *addresses);
      FinishStep(round);
    };
    const auto& literal = host.target.host.address;
    literal ? on_resolved(std::vector{*literal}) : upstreams_.Resolve(host.target.host.text, on_resolved);
  }
  FinishStep(round);
}

void OutsideControlRunner::FinishStep(int round) {
  if (round == round_ && --unfinished_ == 0) EndRound();
}

bool OutsideControlRunner::MayDial(const OutsideHost& host, const IpAddress& address) const {
  if (policy::ReachOf(address) == policy::Reach::kLocal) return false;
  return !host.of_policy || static_cast<bool>(rules_.policy.egress.For(host.target).At(address).Connection());
}

// One address of each family.
void OutsideControlRunner::Try(const std::string& name, const std::vector<IpAddress>& addresses) {
  const OutsideHost& host = hosts_.at(name);
  std::set<bool> families;
  for (const IpAddress& address : addresses) {
    if (!MayDial(host, address) || !families.insert(address.is_v4()).second) continue;
    const Endpoint remote{address, host.target.port};
    ++unfinished_;
    upstreams_.Dial(remote, [this, name, remote, round = round_, began = SteadyTime()](const auto& stream) {
      const wire::OutsideTarget target{name, remote.address.ToString(), remote.port, Since(began).count()};
      if (stream && round == round_) reached_[{name, remote.address.is_v4()}] = {target, SteadyTime()};
      FinishStep(round);
    });
  }
}

bool OutsideControlRunner::IsPending() const { return quick_rounds_left_ > 0 && reached_.empty() && !hosts_.empty(); }

void OutsideControlRunner::EndRound() {
  ++round_;
  std::erase_if(reached_, [](const auto& entry) { return Since(entry.second.when) > kReachedHoldsFor; });
  // A slow path can fail every quick round, so a full one follows them at once.
  const bool try_again_soon = IsPending();
  quick_rounds_left_ = try_again_soon ? quick_rounds_left_ - 1 : 0;
  Publish();
  timer_.Start(try_again_soon ? kBetweenQuickRounds : kPeriod, [this] { StartRound(); });
}

void OutsideControlRunner::Publish() {
  OutsideTargets targets{.pending = IsPending()};
  for (const auto& [key, reached] : reached_) targets.reached.push_back(reached.target);
  if (reached_.empty()) {
    for (const auto& [name, host] : hosts_) targets.unreached.insert(name);
  }
  on_change_(targets);
}

}  // namespace proofbox::supervisor
