#pragma once

#include "lib/base/json.h"
#include "lib/base/object_meta.h"

// What a Sandbox has besides its pod. `owner` is an ownerReference.
namespace proofbox {

Json RenderPvc(const Json& claim_template, const ObjectKey& key, const Json& owner);

// Headless, and with no selector, because a claim changes no label and so none tells one pod from another.
Json RenderSandboxService(const ObjectMeta& sandbox);
Json RenderEndpointSlice(const ObjectMeta& sandbox, const std::string& address, bool ready);

}  // namespace proofbox
