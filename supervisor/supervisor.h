#pragma once

#include <string>
#include <vector>

#include "lib/wire/ports.h"
#include "supervisor/examiner.h"
#include "supervisor/operator_link.h"
#include "supervisor/proxy.h"

namespace proofbox::supervisor {

// One policy's supervisor: its proxy, its witnesses and its link to the operator. It must last as long as the
// loop runs.
class Supervisor {
 public:
  struct Setup {
    std::string policy_name;
    std::string policy_key;
    std::vector<std::string> addresses;
    ClusterDns dns;
  };

  Supervisor(io::Loop& loop, Upstreams& upstreams, const Setup& setup);

  // A spec that does not pass is enforced as empty. Gives whether it passed.
  bool Configure(const std::string& policy_spec);

  // Gives the ports that it got, which matters where one was 0.
  Result<wire::SupervisorPorts> Listen(const IpAddress& address, wire::SupervisorPorts ports);

 private:
  void HandleOperator(const wire::Message& message);

  io::Loop& loop_;
  Proxy proxy_;
  Witness allowed_, forbidden_;
  OperatorLink link_;
  Examiner examiner_;
  std::vector<io::ListenerPtr> listeners_;
};

struct Options {
  std::string policy_name;
  std::string policy_file;
  std::string key_file;
  std::vector<std::string> addresses;
};

// Serves until SIGTERM.
Result<> Run(const Options& options);

}  // namespace proofbox::supervisor
