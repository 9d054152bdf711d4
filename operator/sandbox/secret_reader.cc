#include "operator/sandbox/secret_reader.h"

#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/api/reasons.h"
#include "lib/base/log.h"
#include "lib/kube/resources.h"

namespace proofbox {
namespace {

constexpr Duration kRefreshPeriod = 3s;
constexpr int kForbidden = 403;

}  // namespace

kube::ApiResult<LabelledSecrets> SecretReader::Read(const std::string& ns, const std::set<std::string>& names,
                                                    bool one_by_one) const {
  LabelledSecrets secrets;
  const auto keep = [&](const Json& object) {
    if (const std::string name = TextAt(object, "metadata.name"); names.contains(name))
      secrets[name] = ReadLabelledSecret(object);
    return true;
  };
  for (const std::string& name : one_by_one ? names : std::set<std::string>{""}) {
    const auto listed = context_.client.ForEach(kube::kSecrets, label::kSandboxSecret, ns, keep,
                                                name.empty() ? "" : "metadata.name=" + name);
    if (!listed) return tl::unexpected(listed.error());
  }
  return secrets;
}

SandboxSecrets SecretReader::Resolve(const std::string& ns, const OwnSettings& own,
                                     const kube::ApiResult<LabelledSecrets>& read) const {
  if (read) return ResolveSecrets(own, *read);
  SandboxSecrets secrets = ResolveSecrets(own, {});
  secrets.in_outage = read.error().status != kForbidden;
  secrets.problem = {reason::kSecretNotReadable,
                     read.error().status == kForbidden
                         ? Cat("The operator may not read this namespace's Secrets. Run: kubectl create rolebinding ",
                               "proofbox-secret-reader --namespace ", ns, " --clusterrole proofbox-secret-reader ",
                               "--serviceaccount ", context_.settings.ns, ":proofbox-operator")
                         : "Its Secrets could not be read, and will be tried again: " + read.error().ToString()};
  return secrets;
}

SecretReader::SecretsPtr SecretReader::Of(const Sandbox& sandbox) {
  const ObjectKey& key = sandbox.meta.key;
  const OwnSettings& own = *sandbox.own;
  if (!own.UsesSecrets()) {
    Forget(key);
    return std::make_shared<const SandboxSecrets>(ResolveSecrets(own, {}));
  }
  std::unique_lock lock(mutex_);
  if (const auto known = entries_.find(key); known != entries_.end()) {
    const auto& [uid, earlier, secrets] = known->second;
    if (uid == sandbox.meta.uid && earlier->credentials == own.credentials && earlier->env == own.env) return secrets;
  }
  lock.unlock();
  auto secrets = std::make_shared<const SandboxSecrets>(Resolve(key.ns, own, Read(key.ns, SecretsNamedBy(own), true)));
  lock.lock();
  entries_[key] = {sandbox.meta.uid, sandbox.own, secrets};
  to_refresh_.AddAt({"", key.ns}, SteadyTime() + kRefreshPeriod);
  return secrets;
}

void SecretReader::Forget(const ObjectKey& sandbox) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(sandbox);
}

kube::Recheck SecretReader::Refresh(const std::string& ns) {
  std::map<ObjectKey, Entry> before;
  std::set<std::string> names;
  {
    const std::scoped_lock lock(mutex_);
    for (auto each = entries_.lower_bound({ns}); each != entries_.end() && each->first.ns == ns; ++each)
      before.insert(*each);
  }
  if (before.empty()) return std::nullopt;
  for (const auto& [key, entry] : before) names.merge(SecretsNamedBy(*entry.own));

  const auto read = Read(ns, names, false);
  if (!read && read.error().status != kForbidden) {  // an outage takes no credential away
    log::Warning("cannot read Secrets", {{"namespace", ns}, {"error", read.error().ToString()}});
    return kRefreshPeriod;
  }
  for (const auto& [key, entry] : before) {
    SandboxSecrets now = Resolve(ns, *entry.own, read);
    if (now == *entry.secrets) continue;
    const std::scoped_lock lock(mutex_);
    const auto current = entries_.find(key);
    // One that was read again meanwhile may be newer than this list.
    if (current == entries_.end() || current->second.secrets != entry.secrets) continue;
    current->second.secrets = std::make_shared<const SandboxSecrets>(std::move(now));
    sandboxes_.Add(key);
  }
  return kRefreshPeriod;
}

}  // namespace proofbox
