#include "operator/sandbox/render_parts.h"

#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"
#include "lib/kube/resources.h"
#include "operator/model/names.h"

namespace proofbox {
namespace {

Json NewPart(const kube::Resource& resource, const ObjectKey& key, const Json& owner) {
  Json part = kube::NewObject(resource, key);
  part["metadata"]["labels"][label::kPart] = "true";
  part["metadata"]["ownerReferences"].push_back(owner);
  return part;
}

}  // namespace

Json RenderPvc(const Json& claim_template, const ObjectKey& key, const Json& owner) {
  Json claim = claim_template;
  claim.merge_patch(NewPart(kube::kVolumeClaims, key, owner));
  return claim;
}

Json RenderSandboxService(const ObjectMeta& sandbox) {
  Json service = NewPart(kube::kServices, {sandbox.key.ns, ServiceNameOf(sandbox.key.name)},
                         kube::OwnerReference(kSandboxes, sandbox));
  service["spec"]["clusterIP"] = "None";
  return service;
}

Json RenderEndpointSlice(const ObjectMeta& sandbox, const std::string& address, bool ready) {
  const std::string family = address.find(':') == std::string::npos ? "IPv4" : "IPv6";
  Json slice = NewPart(kube::kEndpointSlices,
                       {sandbox.key.ns, Cat(kReservedPrefix, Digest({sandbox.uid, family}).substr(0, 24))},
                       kube::OwnerReference(kSandboxes, sandbox));
  Json& metadata = slice["metadata"];
  metadata["labels"]["kubernetes.io/service-name"] = ServiceNameOf(sandbox.key.name);
  metadata["labels"]["endpointslice.kubernetes.io/managed-by"] = kGroup;
  metadata["annotations"][annotation::kRevision] = Cat(address, ready ? "" : " unready");
  slice["addressType"] = family;
  slice["endpoints"].push_back({{"addresses", Json::array({address})}, {"conditions", {{"ready", ready}}}});
  return slice;
}

}  // namespace proofbox
