#include "operator/webhook_server.h"

#include "lib/base/log.h"
#include "lib/kube/pause.h"
#include "webhooks/certificates.h"
#include "webhooks/validate.h"

namespace proofbox {
namespace {

// A GitOps tool may blank the CA bundle, or someone may delete the Secret.
constexpr Duration kRefreshPeriod = 10s;
constexpr std::size_t kLargestReview = 8 << 20;  // it holds two objects of up to 3 MiB

}  // namespace

WebhookServer::WebhookServer(io::Loop& loop, const kube::Client& client, const Settings& settings, Metrics& metrics)
    : loop_(loop),
      client_(client),
      settings_(settings),
      metrics_(metrics),
      thread_([this](const std::stop_token& stop) {
        int failures = 0;
        do {
          const auto refreshed = Refresh();
          if (!refreshed) log::Warning("cannot set up the webhook", {{"error", refreshed.error()}});
          failures = refreshed ? 0 : failures + 1;
        } while (kube::Pause(stop, failures == 0 ? kRefreshPeriod : Backoff(failures, 100ms, kRefreshPeriod)));
      }) {}

Result<> WebhookServer::Refresh() {
  const auto certificate = webhooks::EnsureCertificate(client_, settings_.ns);
  if (!certificate) return Fail(certificate.error());
  if (std::exchange(served_chain_, certificate->chain_pem) != certificate->chain_pem || !listening_) {
    loop_.Post([this, serve = *certificate] { Listen(serve); });
  }
  return webhooks::EnsureTrusted(client_, *certificate).map([this] { trusted_ = true; });
}

void WebhookServer::Listen(const net::Certificate& certificate) {
  listener_.reset();
  const auto validate = [this](const net::HttpRequest& request) {
    return webhooks::Validate(request, settings_.waivers,
                              [this](Kind kind, bool allowed) { metrics_.CountReview(kind, allowed); });
  };
  const auto listener = net::ServeHttp(loop_, {{}, settings_.webhook_port}, validate, {certificate, kLargestReview});
  if (!listener) log::Error("cannot serve the webhook", {{"error", listener.error()}});
  listener_ = listener.value_or(nullptr);
  listening_ = listener.has_value();
}

}  // namespace proofbox
