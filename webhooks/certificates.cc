#include "webhooks/certificates.h"

#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"
#include "lib/kube/resources.h"

namespace proofbox::webhooks {
namespace {

// The chart's names.
constexpr const char* kService = "proofbox-webhook";
constexpr const char* kSecret = "proofbox-webhook-tls";
constexpr const char* kConfiguration = "proofbox";

constexpr std::chrono::days kLifetime(3650);

}  // namespace

Result<net::Certificate> EnsureCertificate(const kube::Client& client, const std::string& ns) {
  const ObjectKey key{ns, kSecret};
  const auto fresh = net::MakeSelfSignedCertificate(Cat(kService, ".", ns, ".svc"), kLifetime);
  if (!fresh) return Fail(fresh.error());
  const auto secret = client.GetOrCreate(kube::kSecrets, key, [&] {
    Json made = kube::NewObject(kube::kSecrets, key);
    made["type"] = "kubernetes.io/tls";
    made["stringData"] = {{"tls.crt", fresh->chain_pem}, {"tls.key", fresh->key_pem}};
    return made;
  });
  if (!secret) return Fail("cannot get Secret ", key.ToString(), ": ", secret.error().ToString());
  const StringMap data = StringMapAt(*secret, "data");
  net::Certificate stored{DecodeBase64(ValueOf(data, "tls.crt")).value_or(""),
                          DecodeBase64(ValueOf(data, "tls.key")).value_or("")};
  if (stored.chain_pem.empty() || stored.key_pem.empty()) {
    return Fail("Secret ", key.ToString(), " lacks tls.crt or tls.key. Delete it, and a new one is made.");
  }
  return stored;
}

Result<> EnsureTrusted(const kube::Client& client, const net::Certificate& certificate) {
  const auto trusted = client.Get(kube::kValidatingWebhooks, {"", kConfiguration}).and_then([&](const Json& stored) {
    Json webhooks = ListAt(stored, "webhooks");
    for (Json& webhook : webhooks) webhook["clientConfig"]["caBundle"] = EncodeBase64(certificate.chain_pem);
    if (webhooks == ListAt(stored, "webhooks")) return kube::ApiResult<Json>(tl::in_place);
    return client.Patch(
        kube::kValidatingWebhooks, {"", kConfiguration},
        {{"metadata", {{"resourceVersion", TextAt(stored, "metadata.resourceVersion")}}}, {"webhooks", webhooks}});
  });
  if (!trusted) {
    return Fail("cannot update ValidatingWebhookConfiguration ", kConfiguration, ": ", trusted.error().ToString());
  }
  return {};
}

}  // namespace proofbox::webhooks
