#pragma once

#include "operator/model/objects.h"
#include "operator/settings.h"

// The operator makes the store, and not the chart: Helm would wait for ever on a cluster that has no volume for it.
namespace proofbox {

// Null where the store has a bucket. It has no owner, so that the archives outlast the release.
Json RenderStorePvc(const Settings& settings);
Json RenderStoreDeployment(const Settings& settings, const Json& owner, const DefaultIds& ids);

}  // namespace proofbox
