#pragma once

#include <string>

#include "lib/base/result.h"

namespace proofbox::guard {

struct SidecarOptions {
  std::string supervisor;  // its Service's address
  std::string pod;
  std::string pod_uid;
  std::string key;
  std::string node_address;
  bool allow_root = false;
};

// The guard's job in a sandbox pod: test, hold the workload until released, then relay and keep testing. Returns on
// SIGTERM.
Result<> RunSidecar(const SidecarOptions& options);

}  // namespace proofbox::guard
