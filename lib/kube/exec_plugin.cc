#include "lib/kube/exec_plugin.h"

#include <nlohmann/json.hpp>

#include "lib/base/subprocess.h"

namespace proofbox::kube {

Result<Credentials> RunExecPlugin(const ExecPlugin& plugin) {
  const Json request = {
      {"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", {{"interactive", false}}}};
  std::vector<std::string> environment = plugin.environment;
  environment.push_back("KUBERNETES_EXEC_INFO=" + Dump(request));
  const std::string name = Cat("the credential plugin ", Quote(plugin.command[0]));
  const auto output = OutputOf(plugin.command, environment);
  if (!output) return Fail(name, " failed: ", output.error());
  const auto reply = ParseJson(*output);
  if (!reply) return Fail("cannot read what ", name, " printed: ", reply.error());
  Credentials credentials{
      .token = TextAt(*reply, "status.token"),
      .certificate_pem = TextAt(*reply, "status.clientCertificateData"),
      .key_pem = TextAt(*reply, "status.clientKeyData"),
      .expires = ParseTime(TextAt(*reply, "status.expirationTimestamp")).value_or(TimePoint::max())};
  if (credentials.token.empty() && credentials.certificate_pem.empty()) {
    return Fail(name, " gave no token or certificate");
  }
  return credentials;
}

}  // namespace proofbox::kube
