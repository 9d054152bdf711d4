#include "lib/kube/credentials.h"

#include <filesystem>

#include "lib/base/system.h"

namespace proofbox::kube {
namespace {

constexpr const char* kServiceAccountFolder = "/var/run/secrets/kubernetes.io/serviceaccount/";

Result<CredentialSourcePtr> LoadInCluster(const std::string& host) {
  const auto ca = ReadFile(Cat(kServiceAccountFolder, "ca.crt"));
  if (!ca) return Fail(ca.error());
  // cpprestsdk cannot dial an IPv6 literal.
  const std::string name = host.find(':') == std::string::npos ? host : "kubernetes.default.svc";
  return std::make_shared<CredentialSource>(
      Server{Cat("https://", name, ":", Environment("KUBERNETES_SERVICE_PORT")), *ca},
      [] { return ReadTokenFile(Cat(kServiceAccountFolder, "token")); });
}

}  // namespace

Result<Credentials> CredentialSource::Get() {
  const std::scoped_lock lock(mutex_);
  if (!current_ || current_->expires <= WallTime()) {
    auto fetched = fetch_();
    if (!fetched) return fetched;
    current_ = std::move(*fetched);
  }
  return *current_;
}

void CredentialSource::Forget() {
  const std::scoped_lock lock(mutex_);
  current_.reset();
}

Result<Credentials> ReadTokenFile(const std::string& path) {
  const auto token = ReadFile(path);
  if (!token) return Fail(token.error());
  return Credentials{.token = std::string(Trim(*token)), .expires = WallTime() + 1min};
}

Result<CredentialSourcePtr> FindCredentials(const std::string& kubeconfig) {
  if (!kubeconfig.empty()) return LoadKubeconfig({kubeconfig});
  if (const std::string listed = Environment("KUBECONFIG"); !listed.empty()) {
    std::vector<std::string> paths;
    for (const auto path : Split(listed, ':')) {
      if (std::error_code ignored; std::filesystem::exists(path, ignored)) paths.emplace_back(path);
    }
    if (paths.empty()) return Fail("no file in KUBECONFIG exists: ", listed);
    return LoadKubeconfig(paths);
  }
  if (const std::string host = Environment("KUBERNETES_SERVICE_HOST"); !host.empty()) return LoadInCluster(host);
  return LoadKubeconfig({Environment("HOME") + "/.kube/config"});
}

}  // namespace proofbox::kube
