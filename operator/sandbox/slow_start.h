#pragma once

#include "operator/pod/pod_facts.h"

namespace proofbox {

// Why a new pod is not verified by now, where its own status shows nothing wrong.
struct SlowStart {
  std::optional<Cause> cause;
  std::optional<TimePoint> look_again;
};

SlowStart ExplainSlowStart(const Pod& pod, const PodFacts& facts);

// Whether the kubelet has taken so long to set the pod up that its events are worth a request.
bool IsSetupOverdue(const Pod& pod, TimePoint now);

}  // namespace proofbox
