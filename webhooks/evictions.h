#pragma once

#include "lib/kube/client.h"
#include "lib/net/http_server.h"

namespace proofbox::webhooks {

// Answers the AdmissionReview of an eviction. It has the operator save the workspace, and meanwhile tells the drain to
// try again, as a disruption budget would. It may block.
net::HttpResponse ReviewEviction(const net::HttpRequest& request, const kube::Client& client, TimePoint now);

}  // namespace proofbox::webhooks
