#pragma once

#include <string>

#include "operator/model/objects.h"
#include "operator/model/root_key.h"
#include "operator/settings.h"

// A policy's supervisor, part by part. The caller adds owners.
namespace proofbox {

Json RenderSupervisorService(const ObjectKey& policy);
Json RenderSupervisorConfig(const ObjectKey& policy, const std::string& configuration);
Json RenderSupervisorDeployment(const ObjectKey& policy, const PodRequirements& requirements, const Settings& settings,
                                const RootKey& key, const DefaultIds& ids = {});
Json RenderSupervisorBudget(const ObjectKey& policy);
// Its name has the root key's ID, so it is only ever created. The right to patch a Secret is the right to read it.
Json RenderSupervisorSecret(const ObjectKey& policy, const RootKey& key);
Json RenderGuardSecret(const ObjectKey& policy, const RootKey& key);
Json RenderInboundSecret(const ObjectKey& policy, const RootKey& key);

}  // namespace proofbox
