#include "operator/model/root_key.h"

#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"
#include "lib/kube/resources.h"

namespace proofbox {

std::string RootKey::PolicyKey(const ObjectKey& policy) const {
  return Sign(secret, {"policy", policy.ns, policy.name});
}

std::string RootKey::SignVerdict(std::string_view pod_uid, std::string_view verdict) const {
  return Cat(id, ":", Sign(secret, {"verdict", pod_uid, verdict}));
}

Result<RootKey> EnsureRootKey(const kube::Client& client, const std::string& ns) {
  const ObjectKey key{ns, "proofbox-root-key"};
  const auto secret = client.GetOrCreate(kube::kSecrets, key, [&key] {
    const std::string id = RandomHex(4);
    Json made = kube::NewObject(kube::kSecrets, key);
    made["stringData"] = {{"current", id}, {"key-" + id, RandomHex(32)}};
    return made;
  });
  if (!secret) return Fail("cannot get Secret ", key.ToString(), ": ", secret.error().ToString());
  const StringMap data = StringMapAt(*secret, "data");
  const std::string id = DecodeBase64(ValueOf(data, "current")).value_or("");
  RootKey root{id, DecodeBase64(ValueOf(data, "key-" + id)).value_or("")};
  if (root.secret.size() < 32) return Fail("Secret ", key.ToString(), " lacks the key that its \"current\" names");
  return root;
}

}  // namespace proofbox
