#include "lib/policy/admission.h"

#include "lib/policy/hardening.h"
#include "lib/policy/policy.h"
#include "lib/policy/shape.h"

namespace proofbox::policy {
namespace {

void CheckSandboxSource(const Field& spec) {
  if (spec["poolRef"].present() == spec["podTemplate"].present()) {
    spec.Reject(rule::kInvalidValue, "needs either poolRef or podTemplate, and not both.");
  }
  if (spec["poolRef"].present() && spec["policyRef"].present()) {
    spec["policyRef"].Reject(rule::kInvalidValue, "a Sandbox from a pool has the pool's policy. Remove it.");
  }
}

void CheckPoolTemplate(const Field& pod_spec) {
  if (const Field deadline = pod_spec["activeDeadlineSeconds"]; deadline.present()) {
    deadline.Reject(rule::kInvalidValue, "this would count while the pod waits in the pool. Remove it.");
  }
}

}  // namespace

Findings Review(Kind kind, const Json& object, const Waivers& waivers) {
  Findings findings;
  const Field spec = Field(object, "", findings)["spec"];
  if (kind == Kind::kSandboxPolicy) {
    ReadPolicy(spec);
    Waive(findings, waivers);
    return findings;
  }
  if (!CheckShape(spec, NameOf(kind)) && spec.AnyFinding(rule::kTooLarge)) return findings;
  const Field pod_template = spec["podTemplate"];
  kind == Kind::kSandbox ? CheckSandboxSource(spec) : CheckPoolTemplate(pod_template["spec"]);
  CheckHardening(pod_template["spec"]);
  CheckTemplate(pod_template);
  return findings;
}

}  // namespace proofbox::policy
