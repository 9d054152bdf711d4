#include "e2e/bench/simulated_guard.h"

#include "lib/wire/node_targets.h"
#include "lib/wire/probes.h"

namespace proofbox::fleet {

SimulatedGuard::SimulatedGuard(io::SocketReserve& sockets, Identity identity, const GuardReport& report,
                               const std::string& node_address, io::Callback on_release)
    : VerificationRunner(sockets, std::move(identity), report, {}),
      follower_(*this, report.pod_uid, {}),
      sockets_(sockets),
      findings_{.addresses = report.addresses, .routes = {Route::kTcp4, Route::kUdp4}, .dns = DnsOutcome::kSilent},
      on_release_(std::move(on_release)) {
  for (const Endpoint& target : wire::NodeTargets(node_address)) findings_.node_access[target.ToString()] = false;
}

void SimulatedGuard::Release() {
  if (on_release_) std::exchange(on_release_, {})();
}

void SimulatedGuard::StartProbes(const wire::ProbePlan& plan) {
  const auto finish = [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->FinishProbes(self->findings_);
  };
  if (plan.addresses.empty()) return sockets_.loop().Post(finish);
  const std::vector targets = {IpAddress::Parse(plan.addresses.front()).value()};
  wire::SendProbes(sockets_, wire::NonceProbes(targets, plan.allowed_port, plan.before), 2s,
                   [&sockets = sockets_, targets, plan, finish](const auto&) {
                     wire::SendProbes(sockets, wire::NonceProbes(targets, plan.allowed_port, plan.after), 2s,
                                      [finish](const auto&) { finish(); });
                   });
}

}  // namespace proofbox::fleet
