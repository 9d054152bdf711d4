#pragma once

#include <string>
#include <vector>

#include "operator/model/objects.h"
#include "operator/model/pod.h"

namespace proofbox {

struct Exhibits {
  const Json& pod;  // as stored, and freshly read
  const Observation& observation;
  ObjectKey policy;
  Terms terms;
  NodeFacts node;
  std::string runtime_handler;
  std::vector<NetworkPolicyPtr> network_policies;  // all of the namespace's
  std::optional<PodVerdict> earlier;
  TimePoint now;
  Connections node_control;
  bool released = false;
};

// Network plugins program new pods late, so at first a failed network test is repeated without being recorded.
bool IsStillSettling(const Observation& observation);

// Gives the earlier verdict itself if nothing but the time has changed.
PodVerdict JudgePod(const Exhibits& exhibits);

// Why a report cannot be taken as this pod's, if it cannot.
std::optional<std::string> WhyNotFrom(const Pod& pod, const GuardReport& report);

// A test that could not judge a pod that has passed, and has not changed, counts as one that did not come.
bool IsAMissedTest(const std::optional<PodVerdict>& earlier, const PodVerdict& verdict);

// The same evidence, no longer trusted.
PodVerdict Doubted(PodVerdict verdict, const Cause& why, TimePoint now);

}  // namespace proofbox
