#include "gateway/cluster/directory.h"

#include <nlohmann/json.hpp>

#include "lib/api/reasons.h"
#include "lib/base/crypto.h"
#include "lib/base/units.h"
#include "lib/kube/proofbox_resources.h"

namespace proofbox::gateway {
namespace {

using Tags = std::vector<std::string>;

ApiKey ReadApiKey(const Json& object) {
  const std::vector<std::string> pools = StringsAt(object, "spec.pools");
  return {.meta = ReadMeta(object),
          .hash = TextAt(object, "spec.hash"),
          .pools = {pools.begin(), pools.end()},
          .max_sandboxes = static_cast<std::size_t>(std::max<std::int64_t>(IntegerAt(object, "spec.maxSandboxes"), 0)),
          .max_ttl = ParseDuration(TextAt(object, "spec.maxTTL")).value_or(0s),
          .paused_retention = ParseDuration(TextAt(object, "spec.pausedRetention")),
          .public_previews = IsTrueAt(object, "spec.publicPreviews"),
          .owner_id = OwnerIdOf(ReadMeta(object).key, TextAt(object, "spec.hash"))};
}

Tags KeyTags(const ApiKey& key) {
  return key.meta.deleting ? Tags() : Tags{ApiKeyPrefixOf(key.meta.key), key.owner_id};
}

Tags SandboxTags(const ServedSandbox& sandbox) { return {"id " + sandbox.id, OwnerPartOf(sandbox.id)}; }

template <class T>
std::shared_ptr<const T> FindTagged(const kube::Cache<T>& cache, const std::string& tag) {
  const auto found = cache.Tagged(tag);
  return found.empty() ? nullptr : found[0];
}

}  // namespace

std::string OwnerPartOf(const std::string& name) {
  static const std::size_t kLength = OwnerIdOf({}, "").size();
  return name.substr(0, kLength);
}

ObjectKey PolicyOf(const Sandbox& sandbox) {
  if (!sandbox.status.policy_name.empty()) return {sandbox.meta.key.ns, sandbox.status.policy_name};
  const Json pool_spec = ParseJson(*sandbox.status.pool_spec).value_or(Json());
  return {sandbox.meta.key.ns, pool_spec.is_null()
                                   ? sandbox.workload.PolicyName()
                                   : Workload{.policy_ref = TextAt(pool_spec, "policyRef.name")}.PolicyName()};
}

bool ServedSandbox::is_gone() const {
  const bool expired =
      HasReason(status.conditions, kReady, reason::kExpired) || (shutdown_time && *shutdown_time <= WallTime());
  return meta.deleting || expired;
}

ServedSandbox ReadServedSandbox(const Json& object) {
  ServedSandbox sandbox{ReadSandbox(object)};
  sandbox.id = SandboxIdOf(sandbox.meta.key);
  sandbox.notes = ValueOf(StringMapAt(object, "metadata.annotations"), kNotesAnnotation);
  sandbox.links = ReadPreviewLinks(object);
  sandbox.first_version = sandbox.meta.version;
  return sandbox;
}

Directory::Directory(io::Loop& loop)
    : keys(kSandboxApiKeys, "", ReadApiKey, KeyTags),
      sandboxes(
          kSandboxes, label::kGateway,
          [this](const Json& object) {
            ServedSandbox sandbox = ReadServedSandbox(object);
            if (const SandboxPtr earlier = sandboxes.Find(sandbox.meta.key);
                earlier && earlier->meta.uid == sandbox.meta.uid)
              sandbox.first_version = earlier->first_version;
            return sandbox;
          },
          SandboxTags),
      pools(kSandboxPools, "", ReadSandboxPool),
      policies(kSandboxPolicies, "", ReadSandboxPolicy),
      loop_(loop) {
  sandboxes.Subscribe([this](const ServedSandbox* before, const ServedSandbox* after) {
    if (before == nullptr && after == nullptr) return;
    loop_.Post([this, key = (after != nullptr ? after : before)->meta.key] {
      // A callback may end any following, and begin another.
      std::vector<std::weak_ptr<io::Callback>> due;
      for (auto [each, end] = followers_.equal_range(key); each != end; ++each) due.push_back(each->second);
      for (const auto& each : due) {
        if (const auto on_change = each.lock()) (*on_change)();
      }
    });
  });
}

void Directory::Watch(const kube::Client& client) {
  for (const kube::Watcher& each : {keys.MakeWatcher(client), sandboxes.MakeWatcher(client), pools.MakeWatcher(client),
                                    policies.MakeWatcher(client)})
    watches_.emplace_back([watcher = kube::Watcher(each)](const std::stop_token& stop) mutable { watcher.Run(stop); });
}

bool Directory::synced() const {
  return keys.store().synced() && sandboxes.store().synced() && pools.store().synced() && policies.store().synced();
}

ApiKeyPtr Directory::FindKey(std::string_view presented) const {
  static const std::size_t kPrefixLength = ApiKeyPrefixOf({}).size();
  const ApiKeyPtr key = FindTagged(keys, std::string(presented.substr(0, kPrefixLength)));
  return key && EqualInConstantTime(key->hash, HashOfToken(presented)) ? key : nullptr;
}

ApiKeyPtr Directory::OwnerOf(const std::string& sandbox_id) const {
  const ApiKeyPtr key = FindTagged(keys, OwnerPartOf(sandbox_id));
  return key && sandbox_id.starts_with(key->owner_id) ? key : nullptr;
}

SandboxPtr Directory::FindSandbox(const std::string& id) const { return FindTagged(sandboxes, "id " + id); }

bool Directory::IsPublic(const Sandbox& sandbox, std::uint16_t port) const {
  const auto policy = policies.Find(PolicyOf(sandbox));
  const Condition* accepted = policy && !policy->meta.deleting ? FindCondition(policy->conditions, kAccepted) : nullptr;
  if (accepted == nullptr || accepted->status != Truth::kTrue ||
      accepted->observed_generation != policy->meta.generation || policy->spec.find("publicPorts") == std::string::npos)
    return false;
  const Json spec = ParseJson(policy->spec).value_or(Json());
  const Json& ports = ListAt(spec, "publicPorts");
  return std::find(ports.begin(), ports.end(), port) != ports.end();
}

std::shared_ptr<void> Directory::Follow(ObjectKey sandbox, io::Callback on_change) {
  auto kept = std::make_shared<io::Callback>(std::move(on_change));
  const auto entry = followers_.emplace(std::move(sandbox), kept);
  return {this, [this, entry, kept](void* /*same*/) { followers_.erase(entry); }};
}

io::Task<> Directory::AwaitChange(ObjectKey sandbox, Instant deadline) {
  const io::Future<> changed;
  const auto following = Follow(std::move(sandbox), changed.Setter());
  io::Timer timer(loop_);
  timer.Start(std::chrono::ceil<Duration>(deadline - SteadyTime()), changed.Setter());
  co_await changed;
}

}  // namespace proofbox::gateway
