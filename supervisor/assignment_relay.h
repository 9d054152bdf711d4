#pragma once

#include <map>

#include "lib/wire/messages.h"

namespace proofbox::supervisor {

// The supervisor's side of assignments, as a state machine with no I/O. It keeps each pod's latest in memory, gives it
// to the proxy, and passes the guard's part on whenever that guard connects.
class AssignmentRelay {
 public:
  class Actions {
   public:
    virtual ~Actions() = default;
    // The operator is to be sent AssignmentEnforced once the proxy has it.
    virtual void Enforce(const wire::Assignment& assignment) = 0;
    // It is dropped unless that pod's guard is connected over TLS.
    virtual void SendToGuardOf(const std::string& pod, const wire::GuardAssignment& assignment) = 0;
    virtual bool SendToOperator(const wire::Message& message) = 0;
  };

  explicit AssignmentRelay(Actions& actions) : actions_(actions) {}

  void OnOperatorConnected();
  void OnAssignment(const wire::Assignment& assignment);
  void OnGuardConnected(const std::string& pod);
  void OnFollowed(const std::string& pod, wire::AssignmentFollowed followed);

 private:
  Actions& actions_;
  std::map<std::string, wire::Assignment> by_pod_;
};

}  // namespace proofbox::supervisor
