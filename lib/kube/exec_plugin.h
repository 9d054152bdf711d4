#pragma once

#include <string>
#include <vector>

#include "lib/kube/credentials.h"

namespace proofbox::kube {

// A kubeconfig's `exec`: a program that prints an ExecCredential.
struct ExecPlugin {
  std::string api_version;
  std::vector<std::string> command;
  std::vector<std::string> environment;  // NAME=value, ahead of this process's own
};

Result<Credentials> RunExecPlugin(const ExecPlugin& plugin);

}  // namespace proofbox::kube
