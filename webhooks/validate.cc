#include "webhooks/validate.h"

#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/policy/admission.h"

namespace proofbox::webhooks {

net::HttpResponse Validate(const net::HttpRequest& request, const policy::Waivers& waivers,
                           const OnReviewed& on_reviewed) {
  if (request.path != "/validate") return {404, "not found\n"};
  if (request.method != "POST") return {405, "use POST\n"};
  const auto review = ParseJsonPruned(request.body);
  if (!review) return {400, Cat("cannot read the AdmissionReview: ", review.error(), "\n")};
  const std::string uid = TextAt(*review, "request.uid");
  const auto kind = FromName<Kind>(TextAt(*review, "request.kind.kind"));
  const Json& object = At(*review, "request.object");
  if (uid.empty() || !kind || TextAt(*review, "request.kind.group") != kGroup || !object.is_object()) {
    return {400, "this is not an AdmissionReview of a Proofbox object\n"};
  }

  const policy::Findings findings = policy::Review(*kind, object, waivers);
  on_reviewed(*kind, findings.empty());
  Json response = {{"uid", uid}, {"allowed", findings.empty()}};
  if (!findings.empty()) {
    response["status"] = {{"code", 403}, {"reason", "Forbidden"}, {"message", "\n" + policy::Describe(findings)}};
  }
  return {200, Dump({{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}}),
          "application/json"};
}

}  // namespace proofbox::webhooks
