#pragma once

#include "lib/base/object_meta.h"
#include "lib/policy/finding.h"

namespace proofbox {

// Fills in what the Restricted Pod Security Standard needs and the spec leaves out. It overrides nothing.
void Harden(Json& pod_spec, bool allow_root = false);

// Whether it was rendered under `allowRoot`.
bool IsMadeForRoot(const Json& pod);

// How a sandbox pod, as the API server stored it, falls short of what was rendered.
policy::Findings AuditPod(const Json& pod, const ObjectKey& policy, bool allow_root = false);

// Sets a member that is absent.
void SetDefault(Json& object, const std::string& key, const Json& value);

}  // namespace proofbox
