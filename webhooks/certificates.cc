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

constexpr std::chrono::days kLifetime(365);
constexpr std::chrono::days kRenewBefore(120);
constexpr Duration kTimeToSpread = 5s;  // of a new bundle, to every API server
constexpr Duration kOverlap = 60s;

net::Certificate CertificateIn(const Json& secret) {
  const StringMap data = StringMapAt(secret, "data");
  return {DecodeBase64(ValueOf(data, "tls.crt")).value_or(""), DecodeBase64(ValueOf(data, "tls.key")).value_or("")};
}

}  // namespace

Result<net::Certificate> CertificateKeeper::EnsureStored(TimePoint now) const {
  const ObjectKey key{ns_, kSecret};
  const auto fresh = net::MakeSelfSignedCertificate({Cat(kService, ".", ns_, ".svc")}, kLifetime);
  if (!fresh) return Fail(fresh.error());
  const Json data = {{"tls.crt", EncodeBase64(fresh->chain_pem)}, {"tls.key", EncodeBase64(fresh->key_pem)}};
  auto secret = client_.GetOrCreate(kube::kSecrets, key, [&] {
    Json made = kube::NewObject(kube::kSecrets, key);
    made["type"] = "kubernetes.io/tls";
    made["data"] = data;
    return made;
  });
  if (secret && net::ExpiryOf(CertificateIn(*secret)).value_or(now) < now + kRenewBefore) {
    const Json unless_changed = {{"resourceVersion", TextAt(*secret, "metadata.resourceVersion")}};
    secret = client_.Patch(kube::kSecrets, key, {{"metadata", unless_changed}, {"data", data}});
  }
  if (!secret) return Fail("cannot get or renew Secret ", key.ToString(), ": ", secret.error().ToString());
  return CertificateIn(*secret);
}

Result<> CertificateKeeper::EnsureTrusted(const net::Certificate& stored, bool alone) const {
  const auto trusted = client_.Get(kube::kValidatingWebhooks, {"", kConfiguration}).and_then([&](const Json& found) {
    Json webhooks = ListAt(found, "webhooks");
    for (Json& webhook : webhooks) {
      std::string bundle = alone ? "" : DecodeBase64(TextAt(webhook, "clientConfig.caBundle")).value_or("");
      for (const std::string& needed : {stored.chain_pem, served_.value_or(stored).chain_pem}) {
        if (bundle.find(needed) == std::string::npos)
          bundle += (bundle.empty() || bundle.ends_with('\n') ? "" : "\n") + needed;
      }
      webhook["clientConfig"]["caBundle"] = EncodeBase64(bundle);
    }
    if (webhooks == ListAt(found, "webhooks")) return kube::ApiResult<Json>(tl::in_place);
    return client_.Patch(
        kube::kValidatingWebhooks, {"", kConfiguration},
        {{"metadata", {{"resourceVersion", TextAt(found, "metadata.resourceVersion")}}}, {"webhooks", webhooks}});
  });
  // Without the configuration nothing calls the webhook, and the operator must still run.
  if (trusted || trusted.error().not_found()) return {};
  return Fail("cannot update ValidatingWebhookConfiguration ", kConfiguration, ": ", trusted.error().ToString());
}

Result<net::Certificate> CertificateKeeper::Step(TimePoint now) {
  auto stored = EnsureStored(now);
  if (!stored) return stored;
  const bool known = stored->chain_pem == trusted_chain_;
  if (const auto trusted = EnsureTrusted(*stored, known && now - trusted_since_ >= kOverlap); !trusted) {
    return Fail(trusted.error());
  }
  if (!known) {
    trusted_chain_ = stored->chain_pem;
    trusted_since_ = now;
  }
  if (served_ && now - trusted_since_ < kTimeToSpread) return *served_;
  return served_.emplace(*stored);
}

}  // namespace proofbox::webhooks
