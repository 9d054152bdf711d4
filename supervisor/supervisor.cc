#include "supervisor/supervisor.h"

#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"
#include "lib/base/log.h"
#include "lib/base/system.h"
#include "lib/net/http_server.h"
#include "lib/policy/read/tools.h"
#include "lib/wire/keys.h"

namespace proofbox::supervisor {
namespace {

net::HttpResponse Health(const net::HttpRequest& request) {
  return request.path == "/healthz" ? net::HttpResponse{200, "ok\n"} : net::HttpResponse{404, "not found\n"};
}

}  // namespace

Supervisor::Supervisor(io::Loop& loop, Upstreams& upstreams, const Setup& setup)
    : loop_(loop),
      proxy_(upstreams, setup.policy_name, setup.policy_key),
      link_(wire::LinkKey(setup.policy_key), [this](const wire::Message& message) { HandleOperator(message); }),
      examiner_(loop, allowed_, forbidden_,
                {setup.policy_key, setup.addresses, setup.dns,
                 [this](const wire::Message& message) { return link_.Send(message); },
                 [this](const std::string& pod) { return proxy_.CutOff(pod); }}) {}

bool Supervisor::Configure(const std::string& policy_spec) {
  // Which rules are waived is for the operator to judge.
  const auto policy = policy::ParsePolicy(policy_spec, policy::WaivableRules());
  if (!policy) log::Error("the policy does not pass, so nothing is allowed", {{"error", policy.error()}});
  const policy::Policy in_force = policy.value_or(policy::Policy());
  proxy_.SetPolicy(in_force);
  examiner_.Instruct({.interval_ms = in_force.verification.interval.count(),
                      .required = policy::RequirementsOf(in_force.tools, in_force.verification).checks,
                      .tools = policy ? Dump(ListAt(Json::parse(policy_spec), "tools")) : "[]"});
  return policy.has_value();
}

void Supervisor::HandleOperator(const wire::Message& message) {
  if (const auto* decision = std::get_if<wire::Decision>(&message)) examiner_.Deliver(*decision);
  if (const auto* retest = std::get_if<wire::Retest>(&message)) examiner_.Deliver(*retest);
  if (const auto* configure = std::get_if<wire::Configure>(&message)) {
    link_.Send(wire::Configured{Configure(configure->policy_spec) ? Digest({configure->policy_spec}) : ""});
  }
}

Result<wire::SupervisorPorts> Supervisor::Listen(const IpAddress& address, wire::SupervisorPorts ports) {
  if (const auto opened = allowed_.Listen(loop_, {address, ports.allowed}); !opened) return Fail(opened.error());
  if (const auto opened = forbidden_.Listen(loop_, {address, ports.witness}); !opened) return Fail(opened.error());
  ports.allowed = allowed_.port();
  ports.witness = forbidden_.port();
  const auto listen = [&](std::uint16_t port, auto& server) {
    return io::Listen(loop_, {address, port}, [&server](io::StreamPtr stream) { server.Serve(std::move(stream)); });
  };
  for (const auto& [port, listener] :
       {std::pair(&ports.proxy, listen(ports.proxy, proxy_)), std::pair(&ports.guard, listen(ports.guard, examiner_)),
        std::pair(&ports.link, listen(ports.link, link_)),
        std::pair(&ports.health, Result<io::ListenerPtr>(net::ServeHttp(loop_, {address, ports.health}, Health)))}) {
    if (!listener) return Fail(listener.error());
    *port = (*listener)->port();
    listeners_.push_back(*listener);
  }
  return ports;
}

Result<> Run(const Options& options) {
  const auto key = ReadFile(options.key_file);
  if (!key) return Fail(key.error());
  if (key->empty()) return Fail(options.key_file, " is empty");
  const auto policy_spec = ReadFile(options.policy_file);
  if (!policy_spec) return Fail(policy_spec.error());

  io::Loop loop;
  loop.OnTermination([&loop] { loop.Stop(); });
  const auto upstreams = MakeSystemUpstreams(loop);
  Supervisor supervisor(
      loop, *upstreams,
      {options.policy_name, *key, options.addresses, FindClusterDns(ReadFile("/etc/resolv.conf").value_or(""))});
  supervisor.Configure(*policy_spec);
  if (const auto ports = supervisor.Listen({}, wire::kSupervisorPorts); !ports) return Fail(ports.error());
  log::Info("serving", {{"policy", options.policy_name}});
  loop.Run();
  return {};
}

}  // namespace proofbox::supervisor
