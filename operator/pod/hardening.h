#pragma once

#include "lib/base/object_meta.h"
#include "lib/policy/finding.h"
#include "operator/model/objects.h"

namespace proofbox {

// Fills in what the Restricted Pod Security Standard needs and the spec leaves out. It overrides nothing.
void Harden(Json& pod_spec, const DefaultIds& ids, bool allow_root = false);

// What a sandbox pod was stored with, and cannot change.
struct PodAudit {
  policy::Findings findings;           // how it falls short of what this version renders
  bool made_for_root = false;          // under `allowRoot`
  bool lacks_seccomp_profile = false;  // which is no finding, since tools can need that
  std::string mounts_digest, security_context_digest;
};
PodAudit AuditPod(const Json& pod);

// Sets a member that is absent.
void SetDefault(Json& object, const std::string& key, const Json& value);

}  // namespace proofbox
