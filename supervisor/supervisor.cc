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
      link_(setup.proxy.keyring, [this](const wire::Message& message) { HandleOperator(message); }),
      examiner_(loop, allowed_, forbidden_,
                {setup.proxy.keyring, setup.addresses, setup.dns,
                 [this](const wire::Message& message) { return link_.Send(message); },
                 [this](const std::string& pod) { return proxy_.CutOff(pod); },
                 [this](const std::string& key_id) { return proxy_.AuthoritiesFor(key_id); }}),
      reporter_(loop) {}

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
  const policy::Policy& in_force = proxy_.rules().policy;
  examiner_.Instruct({.interval_ms = in_force.verification.interval.count(),
                      .required = policy::RequirementsOf(in_force.tools, in_force.verification).checks,
                      .tools = rules ? Dump(ListAt(whole, "spec.tools")) : "[]"});
}

void Supervisor::HandleOperator(const wire::Message& message) {
  if (const auto* decision = std::get_if<wire::Decision>(&message)) examiner_.Deliver(*decision);
  if (const auto* retest = std::get_if<wire::Retest>(&message)) examiner_.Deliver(*retest);
  if (const auto* configure = std::get_if<wire::Configure>(&message)) {
    Configure(configure->configuration);
    reported_.reset();
    Report();
  }
}

void Supervisor::Report() {
  reporter_.Start(1s, [this] { Report(); });
  const wire::Configured state{digest_, proxy_.MissingCredentials()};
  if (std::exchange(reported_, state) != state) link_.Send(state);
  if (proxy_.traffic() != wire::Traffic() && link_.Send(proxy_.traffic())) proxy_.traffic() = {};
}

Result<wire::SupervisorPorts> Supervisor::Listen(const IpAddress& address, wire::SupervisorPorts ports) {
  if (const auto opened = allowed_.Listen(loop_, {address, ports.allowed}); !opened) return Fail(opened.error());
  if (const auto opened = forbidden_.Listen(loop_, {address, ports.witness}); !opened) return Fail(opened.error());
  ports.allowed = allowed_.port();
  ports.witness = forbidden_.port();

  const auto listen = [&](std::uint16_t port, auto& server) {
    return io::ListenFairly(loop_, {address, port},
                            [&server](io::StreamPtr stream) { server.Serve(std::move(stream)); });
  };
  for (const auto& [port, listener] :
       {std::pair(&ports.proxy, listen(ports.proxy, proxy_)), std::pair(&ports.guard, listen(ports.guard, examiner_)),
        std::pair(&ports.link, listen(ports.link, link_)),
        std::pair(&ports.health, ServeHealth(loop_, {address, ports.health}, proxy_))}) {
    if (!listener) return Fail(listener.error());
    *port = (*listener)->port();
    listeners_.push_back(*listener);
  }
  return ports;
}

}  // namespace proofbox::supervisor
