#pragma once

#include <set>
#include <string>
#include <vector>

#include "operator/model/objects.h"
#include "operator/model/pod.h"

namespace proofbox {

struct Exhibits {
  const Json& pod;  // as stored, and freshly read
  const Observation& observation;
  ObjectKey policy;
  std::set<Isolation> isolation;
  NodeFacts node;
  std::string runtime_handler;
  std::vector<NetworkPolicyPtr> network_policies;  // all of the namespace's
  std::optional<PodVerdict> earlier;
  TimePoint now;
};

// Network plugins program new pods late, so at first a failed network test is repeated without being recorded.
bool IsStillSettling(const Observation& observation);

// Gives the earlier verdict itself if nothing but the time has changed.
PodVerdict JudgePod(const Exhibits& exhibits);

}  // namespace proofbox
