#pragma once

#include <string>

#include "operator/pod/blueprint.h"

namespace proofbox {

// A pool's pod is warm, and a Sandbox's own is cold. The blueprint's template must have passed review.
Json RenderSandboxPod(const Blueprint& blueprint, const std::string& name, const kube::Resource& owner_kind,
                      const ObjectMeta& owner, const Settings& settings, const RootKey& key);

}  // namespace proofbox
