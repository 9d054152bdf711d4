#pragma once

#include <string>
#include <vector>

#include "lib/base/result.h"

// The supervisor's two modes. Each serves until SIGTERM.
namespace proofbox::supervisor {

struct ClusterOptions {
  std::string ns, policy_name;
  std::string folder;  // holds config/, keys/ and credentials/
  std::vector<std::string> addresses;
};

Result<> RunInCluster(const ClusterOptions& options);

struct StandaloneOptions {
  std::string policy_file;
  std::string listen;
  std::string health;
  std::string credentials_folder;
  std::string values_file;
  std::string ca_file;
};

Result<> RunAlone(const StandaloneOptions& options);

// The audit goes to standard output, and all else to standard error.
void PrintAudit(std::string_view lines);

}  // namespace proofbox::supervisor
