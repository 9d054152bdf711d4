#pragma once

#include <string>

#include "operator/model/root_key.h"
#include "operator/settings.h"

// A policy's supervisor, part by part. The caller adds owners.
namespace proofbox {

Json RenderSupervisorService(const ObjectKey& policy);
Json RenderSupervisorConfig(const ObjectKey& policy, const std::string& spec_in_force);
Json RenderSupervisorDeployment(const ObjectKey& policy, const Settings& settings, const RootKey& key);

// Its name has the root key's ID, so it is only ever created. The right to patch a Secret is the right to read it.
Json RenderSupervisorSecret(const ObjectKey& policy, const RootKey& key);

}  // namespace proofbox
