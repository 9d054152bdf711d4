#pragma once

#include <nlohmann/json.hpp>

#include "lib/api/resources.h"

namespace proofbox {

// What Kubernetes still has of one supervisor pod's output. A log that cannot be read is nothing.
struct SupervisorLogs {
  std::string pod;
  std::int64_t restarts = 0;
  std::optional<std::string> current, previous;  // of its container, and of the one before a restart
};

struct AuditTrail {
  std::vector<Json> lines;        // oldest first
  std::vector<std::string> gaps;  // why some of the Sandbox's traffic may be missing, each as a sentence
};

// The traffic of the Sandbox of this name. `stored` is nothing once it has been deleted, and then the last of that name
// is meant. It fails if neither the cluster nor the logs know of one.
Result<AuditTrail> AssembleAudit(const std::string& name, const std::optional<Sandbox>& stored,
                                 const std::vector<SupervisorLogs>& supervisors);

}  // namespace proofbox
