#include "operator/policy/endpoint_keeper.h"

#include <nlohmann/json.hpp>

#include "lib/api/conditions.h"
#include "lib/api/labels.h"
#include "lib/base/log.h"
#include "lib/kube/resources.h"

namespace proofbox {
namespace {

// A Service has the role of its pods as a label, and Kubernetes copies its labels to its slices.
std::string ServingRoles() { return Cat(label::kRole, " in (supervisor,operator,webhook,gateway,store)"); }

}  // namespace

EndpointKeeper::EndpointKeeper(const kube::Client& client)
    : client_(client),
      services_(kube::kServices, ServingRoles(), ReadOwnService),
      slices_(kube::kEndpointSlices, ServingRoles(), ReadSlice,
              [](const Slice& slice) { return std::vector{Cat(slice.meta.key.ns, "/", slice.service)}; }),
      pods_(kube::kPods, ServingRoles(), ReadBackend, [](const Backend& pod) { return std::vector{pod.meta.key.ns}; }) {
}

EndpointKeeper::OwnService EndpointKeeper::ReadOwnService(const Json& object) {
  OwnService service{ReadMeta(object)};
  if (service.meta.key.name.starts_with(kReservedPrefix) && !At(object, "spec.selector").empty())
    service.selector = Selector(Json{{"matchLabels", At(object, "spec.selector")}});
  return service;
}

EndpointKeeper::Slice EndpointKeeper::ReadSlice(const Json& object) {
  Slice slice{ReadMeta(object), ValueOf(StringMapAt(object, "metadata.labels"), "kubernetes.io/service-name")};
  for (const Json& endpoint : ListAt(object, "endpoints")) {
    if (IsTrueAt(endpoint, "conditions.ready")) slice.ready_pods.insert(TextAt(endpoint, "targetRef.uid"));
  }
  return slice;
}

EndpointKeeper::Backend EndpointKeeper::ReadBackend(const Json& object) {
  const ObjectMeta meta = ReadMeta(object);
  return {meta, StringMapAt(object, "metadata.labels"), !meta.deleting && IsTrue(ReadConditions(object), kReady)};
}

bool EndpointKeeper::HasWrongEndpoints(const OwnService& service) const {
  if (!service.selector || service.meta.deleting) return false;
  const ObjectKey& key = service.meta.key;
  std::set<std::string> ready, listed;
  for (const auto& pod : pods_.Tagged(key.ns)) {
    if (pod->ready && service.selector->Matches(pod->labels)) ready.insert(pod->meta.uid);
  }
  for (const auto& slice : slices_.Tagged(Cat(key.ns, "/", key.name)))
    listed.insert(slice->ready_pods.begin(), slice->ready_pods.end());
  return ready != listed;
}

void EndpointKeeper::Sweep(TimePoint now) {
  if (!slices_.store().synced() || !pods_.store().synced()) return;
  const std::set<std::string> wrong_before = std::exchange(wrong_, {});
  for (const auto& service : services_.All()) {
    if (!HasWrongEndpoints(*service)) continue;
    wrong_.insert(service->meta.uid);
    if (!wrong_before.contains(service->meta.uid)) continue;
    const Json patch = {{"metadata", {{"annotations", {{annotation::kRetriedAt, FormatTime(now)}}}}}};
    const auto edited = client_.Patch(kube::kServices, service->meta.key, patch);
    log::Info("asked Kubernetes to update a Service's endpoints",
              {{"service", service->meta.key.ToString()}, {"error", edited ? "" : edited.error().ToString()}});
  }
}

}  // namespace proofbox
