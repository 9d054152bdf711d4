#pragma once

#include <memory>

#include <nlohmann/json.hpp>

#include "lib/api/reasons.h"
#include "operator/pod/pod_facts.h"

namespace proofbox {

inline constexpr TimePoint kNow = TimePoint() + 1000h;

inline RootKey TestKey() { return {"id", "secret"}; }

inline Blueprint TestBlueprint(const std::string& pod_template = R"({"spec": {"containers": [{"image": "app"}]}})") {
  Blueprint blueprint{{"ns", "coding"}, "", pod_template, "gvisor", "10.96.0.7", "current"};
  blueprint.runtime_handler = "runsc";
  blueprint.why_not_one_pass = WhyNotOnePass({{"podTemplate", Json::parse(pod_template)}});
  return blueprint;
}

inline Pod StartingPod(const std::string& name) {
  return {.meta = {.key = {"ns", name}, .uid = name, .created = kNow - 5s}, .revision = "current"};
}

inline Pod RefusedPod(const std::string& name) {
  Pod pod = StartingPod(name);
  pod.verdict = {.conclusion = {Truth::kFalse, {reason::kKernelNotIsolated, "the node's kernel"}}};
  return pod;
}

inline Pod ReadyPod(const std::string& name) {
  Pod pod = StartingPod(name);
  pod.ready = pod.gate_open = pod.workload_started = true;
  pod.verdict = {.conclusion = {Truth::kTrue, {reason::kVerified}}, .released_at = "2026-01-01T00:00:00Z"};
  return pod;
}

inline Pod Deleting(Pod pod) {
  pod.meta.deleting = true;
  pod.meta.gone_by = kNow + 30s;
  return pod;
}

inline Pod Outdated(Pod pod) {
  pod.revision = "older";
  return pod;
}

inline PodFacts FactsWith(const std::vector<Pod>& pods, TimePoint now = kNow) {
  PodFacts facts{.blueprint = TestBlueprint(), .now = now};
  for (const Pod& pod : pods) facts.pods.push_back(std::make_shared<Pod>(pod));
  return facts;
}

inline std::string NamesOf(const std::vector<PodPtr>& pods) {
  std::string names;
  for (const PodPtr& pod : pods) names += pod->meta.key.name;
  return names;
}

inline std::string StateOf(const Conditions& conditions, const char* type = kReady) {
  const Condition* condition = FindCondition(conditions, type);
  return condition == nullptr ? "none" : Cat(NameOf(condition->status), " ", condition->cause->reason);
}

}  // namespace proofbox
