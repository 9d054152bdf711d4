#include "supervisor/supervisor.h"

#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"
#include "lib/base/log.h"
#include "lib/policy/read/tools.h"
#include "supervisor/health.h"

namespace proofbox::supervisor {

Supervisor::Supervisor(io::Loop& loop, Upstreams& upstreams, const Setup& setup)
    : loop_(loop),
      policy_name_(setup.policy_name),
      proxy_(loop, upstreams, setup.proxy),
      reporter_(loop),
      examination_(setup.proxy.keyring, setup.addresses, setup.dns,
                   {[this](const wire::Configure& configure) { loop_.Post([this, configure] { Follow(configure); }); },
                    [this](const std::string& pod) { return CutOff(pod); }}) {
  Instruct("[]");
}

void Supervisor::Configure(const std::string& configuration) {
  if (digest_ == Digest({configuration})) return;
  const auto parts = ParseJson(configuration);
  const Json whole = parts.value_or(Json());
  // Which rules are waived is for the operator to judge.
  const auto rules = parts.and_then([](const Json& read) { return wire::ReadProxySettings(At(read, "values")); })
                         .and_then([&](const wire::ProxySettings& settings) {
                           return policy::ParsePolicy(Dump(At(whole, "spec")), policy::WaivableRules())
                               .map([&](const policy::Policy& read) {
                                 return Rules{policy_name_, IntegerAt(whole, "generation"), read, settings};
                               });
                         });
  if (!rules) log::Error("the policy does not pass, so nothing is allowed", {{"error", rules.error()}});
  digest_ = rules ? Digest({configuration}) : "";
  proxy_.SetRules(rules.value_or(Rules{policy_name_}));
  Instruct(rules ? Dump(ListAt(whole, "spec.tools")) : "[]");
}

void Supervisor::Instruct(const std::string& tools) {
  const policy::Policy& in_force = proxy_.rules().policy;
  examination_.Instruct({.interval_ms = in_force.verification.interval.count(),
                         .required = policy::RequirementsOf(in_force.tools, in_force.verification).checks,
                         .tools = tools},
                        proxy_.Authorities());
}

void Supervisor::Follow(const wire::Configure& configure) {
  Configure(configure.configuration);
  reported_.reset();
  Report();
}

// This runs on the examination's thread, as does the end of its result.
std::shared_ptr<void> Supervisor::CutOff(const std::string& pod) {
  loop_.Post([this, pod] { cut_off_.emplace(pod, proxy_.CutOff(pod)); });
  return {this, [this, pod](void*) { loop_.Post([this, pod] { cut_off_.erase(cut_off_.find(pod)); }); }};
}

void Supervisor::Report() {
  reporter_.Start(1s, [this] { Report(); });
  const wire::Configured state{digest_, proxy_.MissingCredentials()};
  if (std::exchange(reported_, state) != state) examination_.TellOperator(state);
  if (proxy_.traffic() != wire::Traffic() && examination_.TellOperator(proxy_.traffic())) proxy_.traffic() = {};
}

Result<wire::SupervisorPorts> Supervisor::Listen(const IpAddress& address, wire::SupervisorPorts ports) {
  const auto serve = [this](const io::StreamPtr& stream) { proxy_.Serve(stream); };
  for (const auto& [port, listener] : {std::pair(&ports.proxy, io::ListenFairly(loop_, {address, ports.proxy}, serve)),
                                       std::pair(&ports.health, ServeHealth(loop_, {address, ports.health}, proxy_))}) {
    if (!listener) return Fail(listener.error());
    *port = (*listener)->port();
    listeners_.push_back(*listener);
  }
  return examination_.Start(address, ports).map([&ports] { return ports; });
}

}  // namespace proofbox::supervisor
