#pragma once

#include <mutex>

#include "operator/control/context.h"
#include "operator/sandbox/sandbox_secrets.h"

namespace proofbox {

// Reads the Secrets that Sandboxes name, and keeps their values current. It asks only for Secrets that are labelled for
// this. It polls, since only some namespaces let it read, and a watch would go on after one had stopped doing so.
// Safe from any thread.
class SecretReader {
 public:
  using SecretsPtr = std::shared_ptr<const SandboxSecrets>;

  // `to_refresh` is given namespaces for Refresh, and `sandboxes` each Sandbox whose values change.
  SecretReader(const Context& context, kube::WorkQueue& to_refresh, kube::WorkQueue& sandboxes)
      : context_(context), to_refresh_(to_refresh), sandboxes_(sandboxes) {}

  // For a Sandbox with settings of its own. Its first read is always fresh: a Secret's name may have just passed from
  // one customer to the next.
  SecretsPtr Of(const Sandbox& sandbox);
  void Forget(const ObjectKey& sandbox);

  // Reads all of one namespace's again, and says when that is next due.
  kube::Recheck Refresh(const std::string& ns);

 private:
  struct Entry {
    std::string sandbox_uid;
    OwnSettingsPtr own;
    SecretsPtr secrets;
  };

  // Every labelled Secret of the namespace is listed unless `one_by_one`, and only the named ones are kept.
  kube::ApiResult<LabelledSecrets> Read(const std::string& ns, const std::set<std::string>& names,
                                        bool one_by_one) const;
  SandboxSecrets Resolve(const std::string& ns, const OwnSettings& own,
                         const kube::ApiResult<LabelledSecrets>& read) const;

  const Context& context_;
  kube::WorkQueue &to_refresh_, &sandboxes_;
  std::mutex mutex_;
  std::map<ObjectKey, Entry> entries_;  // by Sandbox
};

}  // namespace proofbox
