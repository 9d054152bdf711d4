#include "webhooks/evictions.h"

#include <nlohmann/json.hpp>

#include "lib/api/eviction.h"
#include "lib/api/resources.h"
#include "lib/kube/proofbox_resources.h"
#include "lib/kube/resources.h"

namespace proofbox::webhooks {
namespace {

// Past these an eviction is another drain's. The second is longer, so that a slow client is not held up without limit.
constexpr Duration kAgeOfUsableSave = kLongestWaitOfDrain + 30s, kAgeOfFailedSave = 10min;

// Whatever goes wrong here lets the drain go on.
bool MustWait(const Json& asked, const kube::Client& client, TimePoint now) {
  const ObjectKey key{TextAt(asked, "namespace"), TextAt(asked, "name")};
  const Json pod = client.Get(kube::kPods, key).value_or(Json());
  const StringMap annotations = StringMapAt(pod, "metadata.annotations");
  const Json& owners = ListAt(pod, "metadata.ownerReferences");
  if (owners.empty() || TextAt(owners[0], "kind") != kSandboxes.kind || ReadMeta(pod).deleting ||
      TextAt(pod, "status.phase") != "Running")
    return false;
  const Sandbox sandbox = ReadSandbox(client.Get(kSandboxes, {key.ns, TextAt(owners[0], "name")}).value_or(Json()));
  const SandboxStatus& status = sandbox.status;
  if (sandbox.discards_workspace || status.pod_uid != ReadMeta(pod).uid || status.awaits_restore() ||
      status.has_last_files())
    return false;

  const auto asked_at = ParseTime(ValueOf(annotations, annotation::kEvictionAskedAt));
  if (asked_at && *asked_at <= now) {
    const bool is_saved = status.workspace && status.workspace->saved_at >= *asked_at;
    if (now - *asked_at < (is_saved ? kAgeOfUsableSave : kAgeOfFailedSave))
      return !is_saved && now - *asked_at < kLongestWaitOfDrain;
  }
  const Json patch = {{"metadata", {{"annotations", {{annotation::kEvictionAskedAt, FormatTime(now)}}}}}};
  return client.Patch(kube::kPods, key, patch).has_value();
}

}  // namespace

net::HttpResponse ReviewEviction(const net::HttpRequest& request, const kube::Client& client, TimePoint now) {
  const Json asked = At(ParseJsonPruned(request.body).value_or(Json()), "request");
  if (TextAt(asked, "subResource") != "eviction") return {400, "this is not an AdmissionReview of an eviction\n"};
  const bool is_dry_run = IsTrueAt(asked, "dryRun") || !ListAt(asked, "object.deleteOptions.dryRun").empty();
  Json response = {{"uid", TextAt(asked, "uid")}, {"allowed", is_dry_run || !MustWait(asked, client, now)}};
  if (response["allowed"] == false) {
    response["status"] = {{"code", 429},
                          {"reason", "TooManyRequests"},
                          {"message", "its Sandbox's workspace is being saved, which may hold it up for two minutes"}};
  }
  return {200, Dump({{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}}),
          "application/json"};
}

}  // namespace proofbox::webhooks
