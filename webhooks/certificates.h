#pragma once

#include <string>

#include "lib/kube/client.h"
#include "lib/net/certificate.h"

namespace proofbox::webhooks {

// The certificate that all replicas serve, which the first to start makes and stores in a Secret.
Result<net::Certificate> EnsureCertificate(const kube::Client& client, const std::string& ns);

// Makes the API server trust the stored certificate. It writes only if it must.
Result<> EnsureTrusted(const kube::Client& client, const net::Certificate& certificate);

}  // namespace proofbox::webhooks
