#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/base/json.h"

namespace proofbox::kube {

struct Server {
  std::string url;
  std::string ca_pem;  // empty to trust the system's roots
};

struct Credentials {
  std::string token;
  std::string certificate_pem;
  std::string key_pem;
  TimePoint expires = TimePoint::max();
};

// Where the API server is, and credentials that are fetched again when they expire. Safe from any thread.
class CredentialSource {
 public:
  using Fetch = std::function<Result<Credentials>()>;
  CredentialSource(Server server, Fetch fetch) : server_(std::move(server)), fetch_(std::move(fetch)) {}

  const Server& server() const { return server_; }
  Result<Credentials> Get();

  // After a 401.
  void Forget();

 private:
  const Server server_;
  const Fetch fetch_;
  std::mutex mutex_;
  std::optional<Credentials> current_;
};

using CredentialSourcePtr = std::shared_ptr<CredentialSource>;

// The kubelet rotates token files, so what is read from one lasts a minute.
Result<Credentials> ReadTokenFile(const std::string& path);

// The current context of these files, of which the first to name a thing wins.
Result<CredentialSourcePtr> LoadKubeconfig(const std::vector<std::string>& paths);

// `kubeconfig` if it is given, else $KUBECONFIG, else the pod's service account, else ~/.kube/config.
Result<CredentialSourcePtr> FindCredentials(const std::string& kubeconfig);

}  // namespace proofbox::kube
