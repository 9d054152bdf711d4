#pragma once

#include "operator/control/store_client.h"
#include "operator/plan/errand.h"

namespace proofbox {

struct ErrandJob {
  Errand errand;
  wire::GuardAddress guard;
  std::string new_archive;  // for a save
};

// Talks to the pod's guard and to the store, and blocks meanwhile.
ErrandOutcome PerformErrand(StoreClient& store, const ErrandJob& job, const std::stop_token& stop);

}  // namespace proofbox
