#pragma once

#include "operator/files/perform_operation.h"
#include "tests/simulation/api_server.h"

namespace proofbox::simulation {

// Guards and the store, as operations see them. A workspace is one number, which each write changes.
class Workspaces {
 public:
  explicit Workspaces(ApiServer& api) : api_(api) {}

  // An operation that fails may have done all but answer.
  OperationResult Perform(const OperationJob& job, bool fails);
  void WriteAsUser(const std::string& sandbox);

  // Throws if a suspension loses a write, or a Sandbox is Ready without its saved files. Gives what it has checked.
  std::string Audit(const Json& before, const Json& after);
  // Throws if a pod is frozen and should not be, or the reverse.
  void CheckSettled();

 private:
  struct Guard {
    int files = 0, restored = 0;
    bool frozen = false;
    std::int64_t sequence = 0;
  };

  ApiServer& api_;
  std::map<std::string, Guard> guards_;  // by the pod's UID
  std::map<std::string, int> archives_;
  int writes_ = 0;
};

}  // namespace proofbox::simulation
