#pragma once

#include <string>
#include <vector>

#include "lib/wire/ports.h"
#include "supervisor/examiner.h"
#include "supervisor/operator_link.h"
#include "supervisor/proxy/proxy.h"

namespace proofbox::supervisor {

// One policy's supervisor: its proxy, its witnesses and its link to the operator. It must last as long as the
// loop runs.
class Supervisor {
 public:
  struct Setup {
    std::string policy_name;
    Proxy::Setup proxy;
    std::vector<std::string> addresses;
    ClusterDns dns;
  };

  Supervisor(io::Loop& loop, Upstreams& upstreams, const Setup& setup);

  // JSON with `spec`, `generation` and the chart's `values`. One that does not pass is enforced as empty.
  void Configure(const std::string& configuration);

  // Gives the ports that it got, which matters where one was 0.
  Result<wire::SupervisorPorts> Listen(const IpAddress& address, wire::SupervisorPorts ports);

  Proxy& proxy() { return proxy_; }

 private:
  void HandleOperator(const wire::Message& message);
  void Report();

  io::Loop& loop_;
  const std::string policy_name_;
  Proxy proxy_;
  Witness allowed_, forbidden_;
  OperatorLink link_;
  Examiner examiner_;
  std::vector<io::ListenerPtr> listeners_;
  std::string digest_;  // of the configuration in force; empty if it did not pass
  std::optional<wire::Configured> reported_;
  io::Timer reporter_;
};

}  // namespace proofbox::supervisor
