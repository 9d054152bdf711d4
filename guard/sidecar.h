#pragma once

#include <string>

#include "lib/base/result.h"

namespace proofbox::guard {

struct SidecarOptions {
  std::string supervisor;  // its Service's address
  std::string pod;
  std::string pod_uid;
  std::string key;
  std::string inbound_key;  // for the gateway
  std::string node_address;
  bool allow_root = false;
  bool is_one_pass = false;         // `guard init` holds the workload, and not a startup probe
  unsigned own_folders_mode = 0;    // for MakeOwnFolders; 0 if they are not its to make
  bool check_exec = false;          // the container has `guard check-exec` as its postStart hook
  std::int64_t first_sequence = 0;  // of the assignment without which no supervisor may serve the pod
};

// The guard's job in a sandbox pod: test, hold the workload until released, then relay and keep testing. Returns on
// SIGTERM.
Result<> RunSidecar(const SidecarOptions& options);

// The guard's postStart hook in a one-pass pod. It returns once the workload's container has all that it mounts and
// runs.
void AwaitStart();

}  // namespace proofbox::guard
