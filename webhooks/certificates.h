#pragma once

#include <optional>
#include <string>

#include "lib/kube/client.h"
#include "lib/net/certificate.h"

namespace proofbox::webhooks {

// One replica's part in keeping the webhook's certificate fresh. The Secret holds the one that all should serve.
// A replica takes it up only after the API server has had time to trust it, and the one before stays trusted until
// every replica has had time to leave it, so no request fails.
class CertificateKeeper {
 public:
  CertificateKeeper(const kube::Client& client, std::string ns) : client_(client), ns_(std::move(ns)) {}

  // To be called every few seconds. Gives the certificate to serve, which the API server has been told to trust.
  Result<net::Certificate> Step(TimePoint now);

 private:
  Result<net::Certificate> EnsureStored(TimePoint now) const;
  Result<> EnsureTrusted(const net::Certificate& stored, bool alone) const;

  const kube::Client& client_;
  const std::string ns_;
  std::optional<net::Certificate> served_;
  std::string trusted_chain_;
  TimePoint trusted_since_;
};

}  // namespace proofbox::webhooks
