#pragma once

#include <optional>
#include <vector>

#include "operator/plan/blueprint.h"

namespace proofbox {

// What a pool or a Sandbox is planned from, besides itself.
struct PodFacts {
  Resolution blueprint;
  std::vector<PodPtr> pods;                 // those that it owns
  std::optional<Cause> supervisor_trouble;  // which keeps new pods from being verified
  std::optional<Cause> refusal;             // of the pod or claim that was just asked for
  TimePoint now;
  policy::Bounds bounds;
};

}  // namespace proofbox
