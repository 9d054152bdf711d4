#pragma once

#include "tests/simulation/api_server.h"

// The objects that histories begin with.
namespace proofbox::simulation {

inline Json Named(const std::string& name, Json spec) {
  return {{"metadata", {{"namespace", "ns"}, {"name", name}}}, {"spec", std::move(spec)}};
}

inline Json WorkloadSpec(bool with_volume) {
  Json spec =
      Json::parse(R"({"policyRef": {"name": "coding"}, "podTemplate": {"spec": {"containers": [{"image": "a"}]}}})");
  if (!with_volume) return spec;
  spec["volumeClaimTemplates"] = Json::parse(R"([{"metadata": {"name": "work"},
      "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}])");
  return spec;
}

// Of one-pass pods, which take any image of one registry.
inline void OfferImages(Json& pool_spec) {
  pool_spec["claimable"]["images"].push_back("r.test/*");
  pool_spec["podTemplate"]["spec"]["containers"][0]["command"] = Json::array({"/.proofbox/guard", "idle"});
}

inline void AddNodeAndRuntime(ApiServer& api) {
  api.Put("nodes",
          Json::parse(
              R"({"metadata": {"name": "node"}, "status": {"nodeInfo": {"bootID": "node", "kernelVersion": "6.1"}}})"));
  api.Put("runtimeclasses", Json::parse(R"({"metadata": {"name": "gvisor"}, "handler": "runsc"})"));
}

}  // namespace proofbox::simulation
