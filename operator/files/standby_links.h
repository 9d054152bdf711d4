#pragma once

#include <list>
#include <mutex>

#include "operator/files/perform_operation.h"

namespace proofbox {

// Open connections to the guards that were frozen last. Under gVisor, making one is a fifth of a thaw's time. Safe from
// any thread.
class StandbyLinks {
 public:
  // For a freeze that has succeeded.
  void Open(const OperationJob& job);
  // False if it has no such connection, or that has failed. The thaw can then be tried the usual way.
  bool TryThaw(const OperationJob& job);

 private:
  struct Standby {
    std::string pod_uid;
    std::unique_ptr<wire::BlockingLink> link;
  };

  std::unique_ptr<wire::BlockingLink> Take(const std::string& pod_uid);

  std::stop_token never_stopped_;
  std::mutex mutex_;
  std::list<Standby> links_;  // oldest first
};

}  // namespace proofbox
