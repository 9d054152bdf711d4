#pragma once

#include <functional>

#include "lib/api/resources.h"
#include "lib/net/http_server.h"
#include "lib/policy/finding.h"

namespace proofbox::webhooks {

using OnReviewed = std::function<void(Kind kind, bool allowed)>;

// Answers an AdmissionReview. It changes nothing, so a dry run needs no care.
net::HttpResponse Validate(const net::HttpRequest& request, const policy::Waivers& waivers,
                           const OnReviewed& on_reviewed);

}  // namespace proofbox::webhooks
