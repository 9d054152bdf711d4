#pragma once

#include <map>
#include <set>
#include <thread>

#include "lib/api/gateway.h"
#include "lib/api/resources.h"
#include "lib/io/task.h"
#include "lib/kube/cache.h"

namespace proofbox::gateway {

// On a Sandbox that a key made: what its client said, which no field of a Sandbox holds.
inline constexpr const char* kNotesAnnotation = "proofbox.dev/gateway-notes";

struct ApiKey {
  ObjectMeta meta;
  std::string hash;
  std::set<std::string> pools;
  std::size_t max_sandboxes = 0;
  Duration max_ttl{};
  std::optional<Duration> paused_retention;
  bool public_previews = false;
  std::string owner_id;
};
using ApiKeyPtr = std::shared_ptr<const ApiKey>;

struct ServedSandbox : Sandbox {
  std::string id;
  std::string notes;  // JSON
  std::vector<PreviewLink> links;
  std::uint64_t first_version = 0;  // of those that the watch has shown, which orders Sandboxes by creation

  // Whether it has been deleted, or is about to be.
  bool is_gone() const;
};
using SandboxPtr = std::shared_ptr<const ServedSandbox>;

ServedSandbox ReadServedSandbox(const Json& object);

// The policy that its pod runs under, or that its next pod will.
ObjectKey PolicyOf(const Sandbox& sandbox);

// The start of a name, which is an ApiKey's owner_id if a key made the object.
std::string OwnerPartOf(const std::string& name);

// What the gateway watches. Lookups are safe from any thread. It must last as long as the loop runs.
class Directory {
 public:
  explicit Directory(io::Loop& loop);

  void Watch(const kube::Client& client);
  bool synced() const;

  // Each gives null if there is none.
  ApiKeyPtr FindKey(std::string_view presented) const;
  ApiKeyPtr OwnerOf(const std::string& sandbox_id) const;
  SandboxPtr FindSandbox(const std::string& id) const;
  std::vector<SandboxPtr> SandboxesOf(const ApiKey& key) const { return sandboxes.Tagged(key.owner_id); }

  // Only while the policy of its pod is accepted as it stands.
  bool IsPublic(const Sandbox& sandbox, std::uint16_t port) const;

  // Calls back, from the loop, whenever the watch shows a change of this Sandbox, until the result is dropped.
  std::shared_ptr<void> Follow(ObjectKey sandbox, io::Callback on_change);
  // Returns when the watch shows a change of this Sandbox, or at the deadline.
  io::Task<> AwaitChange(ObjectKey sandbox, Instant deadline);

  kube::Cache<ApiKey> keys;
  kube::Cache<ServedSandbox> sandboxes;
  kube::Cache<SandboxPool> pools;
  kube::Cache<SandboxPolicy> policies;

 private:
  io::Loop& loop_;
  std::multimap<ObjectKey, std::weak_ptr<io::Callback>> followers_;  // the loop's alone
  std::vector<std::jthread> watches_;
};

}  // namespace proofbox::gateway
