#pragma once

#include "lib/kube/client.h"
#include "lib/policy/boundary.h"
#include "webhooks/watched_specs.h"

namespace proofbox::webhooks {

// What a review needs to know besides its object. It asks the API server, so that a boundary applies to the very next
// object of the same `kubectl apply`. Calls block, and are safe from any thread.
class ReferencedObjects {
 public:
  ReferencedObjects(const kube::Client& client, policy::Bounds of_chart)
      : client_(client), of_chart_(std::move(of_chart)) {}

  // From now on a claim that passes against its watched pool and policy is spared two requests. A refusal is always
  // from fresh ones, and the operator reviews the claim again. Before any other call.
  void WatchPoolsAndPolicies();

  Result<StringMap> LabelsOfNamespace(const std::string& ns) const;
  Result<policy::Bounds> BoundsOf(const std::string& ns) const;

  Result<StringMap> CredentialSecretsOf(const std::string& ns) const;

  // False for one that does not exist.
  Result<bool> AllowsRoot(const ObjectKey& policy) const;

  // The review of these parts of the Sandbox's spec against its pool and policy. If one of those does not exist yet,
  // it has no finding, and the operator decides once it does.
  Result<policy::Findings> ReviewAgainstPolicy(const std::string& ns, const Json& sandbox, const Json& parts) const;

  // The name of a sandbox pod that the selector matches, or nothing.
  Result<std::string> FindSandboxPod(const std::string& ns, const Selector& selector) const;

  // A line for each stored policy or pool that passes now, and would not with this boundary, or without it if null.
  Result<std::vector<std::string>> WouldBreak(const std::string& name, const policy::BoundaryPtr& changed) const;

 private:
  Result<policy::Bounds> AllBounds() const;
  bool PassesAgainstWatched(const ObjectKey& pool, const Json& parts) const;

  const kube::Client& client_;
  const policy::Bounds of_chart_;
  std::unique_ptr<WatchedSpecs> pools_, policies_;
};

}  // namespace proofbox::webhooks
