#include "webhooks/referenced_objects.h"

#include <nlohmann/json.hpp>

#include "lib/kube/proofbox_resources.h"
#include "lib/kube/resources.h"
#include "lib/policy/admission.h"

namespace proofbox::webhooks {
namespace {

constexpr Duration kTimeForWarnings = 5s;  // half of what the API server gives a review

Result<> ForEach(const kube::Client& client, const kube::Resource& resource,
                 const std::function<bool(const Json&)>& visit, const std::string& ns = "") {
  return client.ForEach(resource, "", ns, visit).map_error([&resource](const kube::ApiError& error) {
    return Cat("cannot list ", resource.plural, ": ", error.ToString());
  });
}

}  // namespace

void ReferencedObjects::WatchPoolsAndPolicies() {
  pools_ = std::make_unique<WatchedSpecs>(client_, kSandboxPools);
  policies_ = std::make_unique<WatchedSpecs>(client_, kSandboxPolicies);
}

bool ReferencedObjects::PassesAgainstWatched(const ObjectKey& pool, const Json& parts) const {
  const Json provider = pools_ ? pools_->Find(pool) : Json();
  const Json policy = provider.is_null() ? Json() : policies_->Find({pool.ns, policy::PolicyNameOf(provider)});
  return !policy.is_null() && policy::ReviewAgainstPolicy(parts, provider, policy).empty();
}

Result<policy::Bounds> ReferencedObjects::AllBounds() const {
  policy::Bounds bounds = of_chart_;
  const auto add = [&bounds](const Json& object) {
    bounds.boundaries.push_back(std::make_shared<policy::Boundary>(policy::ReadBoundary(object)));
    return true;
  };
  return ForEach(client_, kSandboxBoundaries, add).map([&bounds] { return bounds; });
}

Result<StringMap> ReferencedObjects::LabelsOfNamespace(const std::string& ns) const {
  const auto found = client_.Get(kube::kNamespaces, {"", ns});
  if (!found) return Fail("cannot get namespace ", Quote(ns), ": ", found.error().ToString());
  return StringMapAt(*found, "metadata.labels");
}

Result<policy::Bounds> ReferencedObjects::BoundsOf(const std::string& ns) const {
  auto all = AllBounds();
  if (!all || all->boundaries.empty()) return all;
  return LabelsOfNamespace(ns).map([&all](const StringMap& labels) { return all->For(labels); });
}

Result<StringMap> ReferencedObjects::CredentialSecretsOf(const std::string& ns) const {
  StringMap secrets;
  const auto note = [&secrets](const Json& object) {
    policy::NoteCredentialSecrets(object, secrets);
    return true;
  };
  return ForEach(client_, kSandboxPolicies, note, ns).map([&secrets] { return secrets; });
}

Result<bool> ReferencedObjects::AllowsRoot(const ObjectKey& policy) const {
  const auto found = client_.Get(kSandboxPolicies, policy);
  if (!found && !found.error().not_found()) return Fail("cannot get its policy: ", found.error().ToString());
  return found && IsTrueAt(*found, "spec.allowRoot");
}

Result<policy::Findings> ReferencedObjects::ReviewAgainstPolicy(const std::string& ns, const Json& sandbox,
                                                                const Json& parts) const {
  const std::string pool = TextAt(sandbox, "spec.poolRef.name");
  if (PassesAgainstWatched({ns, pool}, parts)) return policy::Findings();
  const auto provider = pool.empty() ? kube::ApiResult<Json>(sandbox) : client_.Get(kSandboxPools, {ns, pool});
  const auto policy = provider.and_then([&](const Json& found) {
    return client_.Get(kSandboxPolicies, {ns, policy::PolicyNameOf(found)});
  });
  if (policy) return policy::ReviewAgainstPolicy(parts, *provider, *policy);
  if (policy.error().not_found()) {
    policy::Findings findings;
    if (provider) policy::CheckChoicesWithinPool({parts, "spec", findings}, At(*provider, "spec.claimable"));
    return findings;
  }
  return Fail("cannot get its pool or policy: ", policy.error().ToString());
}

Result<std::string> ReferencedObjects::FindSandboxPod(const std::string& ns, const Selector& selector) const {
  std::string query = Cat(label::kRole, "=", role::kSandbox);
  if (const std::string more = selector.ToString(); !more.empty()) query += "," + more;
  std::string name;
  const auto listed = client_.ForEach(kube::kPods, query, ns, [&name](const Json& pod) {
    name = TextAt(pod, "metadata.name");
    return false;
  });
  if (!listed) return Fail("cannot list pods: ", listed.error().ToString());
  return name;
}

Result<std::vector<std::string>> ReferencedObjects::WouldBreak(const std::string& name,
                                                               const policy::BoundaryPtr& changed) const {
  const Instant deadline = SteadyTime() + kTimeForWarnings;
  const auto before = AllBounds();
  if (!before) return Fail(before.error());
  policy::Bounds after = *before;
  std::erase_if(after.boundaries, [&name](const policy::BoundaryPtr& each) { return each->name == name; });
  if (changed) after.boundaries.push_back(changed);

  std::map<std::string, StringMap> labels;
  std::vector<std::string> lines;
  const auto note_labels = [&labels](const Json& object) {
    labels[TextAt(object, "metadata.name")] = StringMapAt(object, "metadata.labels");
    return true;
  };
  const auto judge = [&](Kind kind, const char* outcome) {
    return [&, kind, outcome](const Json& object) {
      const ObjectKey key = ReadMeta(object).key;
      const policy::Bounds was = before->For(labels[key.ns]);
      const policy::Bounds will_be = after.For(labels[key.ns]);
      const auto findings = was.boundaries == will_be.boundaries ? policy::Findings() : Review(kind, object, will_be);
      if (!findings.empty() && Review(kind, object, was).empty()) {
        const bool is_of_choices = findings[0].path.starts_with("spec.claimable");
        lines.push_back(Cat(NameOf(kind), " ", key.ToString(), is_of_choices ? " would offer too much: " : outcome,
                            findings[0].ToString()));
      }
      return SteadyTime() < deadline;
    };
  };
  const auto listed =
      ForEach(client_, kube::kNamespaces, note_labels)
          .and_then(
              [&] { return ForEach(client_, kSandboxPolicies, judge(Kind::kSandboxPolicy, " would allow nothing: ")); })
          .and_then([&] { return ForEach(client_, kSandboxPools, judge(Kind::kSandboxPool, " would shrink: ")); });
  if (!listed) return Fail(listed.error());
  if (SteadyTime() >= deadline) lines.insert(lines.begin(), "There was no time to check every stored policy and pool.");
  return lines;
}

}  // namespace proofbox::webhooks
