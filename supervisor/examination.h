#pragma once

#include <thread>

#include "lib/wire/ports.h"
#include "supervisor/examiner.h"
#include "supervisor/operator_link.h"

namespace proofbox::supervisor {

// All that guards' tests need, on a thread of its own, so that tests and proxied traffic never wait for each other.
// One other thread may call it.
class Examination {
 public:
  // These are called on that thread of its own.
  struct Handlers {
    std::function<void(const wire::Configure&)> on_configure;
    std::function<std::shared_ptr<void>(const std::string& pod)> cut_off;
  };

  Examination(const wire::Keyring& keyring, std::vector<std::string> addresses, ClusterDns dns, Handlers handlers);
  Examination(const Examination&) = delete;
  Examination& operator=(const Examination&) = delete;
  ~Examination();

  // Fills in the ports that it got.
  Result<> Start(const IpAddress& address, wire::SupervisorPorts& ports);

  // `authorities` has what a pod must trust, by the ID of its key.
  void Instruct(wire::Instructions instructions, StringMap authorities);

  // False if no operator is connected.
  bool TellOperator(wire::Message message);

 private:
  void HandleOperator(const wire::Message& message);

  const Handlers handlers_;
  io::Loop loop_;
  Witness allowed_, forbidden_;
  StringMap authorities_;
  OperatorLink link_;
  Examiner examiner_;
  io::ListenerPtr guards_, operators_;
  std::jthread thread_;
};

}  // namespace proofbox::supervisor
