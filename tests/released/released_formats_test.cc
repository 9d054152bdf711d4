// Each folder here holds what one release stored or sent, and is never edited. Its keys belong to no cluster.

#include <gtest/gtest.h>

#include <filesystem>

#include "lib/base/system.h"
#include "lib/evidence/baseline.h"
#include "lib/policy/admission.h"
#include "lib/wire/keys.h"
#include "lib/wire/messages.h"
#include "operator/plan/plan_verdict.h"
#include "operator/plan/widening.h"
#include "tests/support/scripted_transport.h"

namespace proofbox {
namespace {

class ReleasedFormats : public testing::TestWithParam<const char*> {
 protected:
  static std::filesystem::path Folder() { return std::filesystem::path(RELEASED_FOLDER) / GetParam(); }
  static Json Sample(const std::string& name) { return Json::parse(ReadFile(Folder() / (name + ".json")).value()); }

  static RootKey Key() {
    ScriptedTransport api;
    api.Answer(200, Sample("root-key"));
    return EnsureRootKey(kube::Client(api, "test"), "proofbox-system", 1).value();
  }

  static Pod StoredPod() { return ReadPod(Sample("pod"), Key()); }
};

TEST_P(ReleasedFormats, CustomResourcesPassAdmissionAndKeepTheirStatus) {
  for (const char* name : {"boundary", "policy", "pool", "sandbox"}) {
    const Json object = Sample(name);
    EXPECT_EQ(policy::Describe(policy::Review(FromName<Kind>(TextAt(object, "kind")).value_or(Kind()), object)), "");
  }
  Json migrated = Sample("sandbox")["status"];
  migrated.update({{"state", "Running"}, {"containedThroughout", "Unknown"}});
  EXPECT_EQ(ToJson(ReadSandbox(Sample("sandbox")).status), migrated);
  Json pool_status = ToJson(ReadSandboxPool(Sample("pool")).status);
  pool_status.erase("desiredReplicas");  // which the first reconcile fills in
  EXPECT_EQ(pool_status, Sample("pool")["status"]);
  EXPECT_TRUE(IsTrue(ReadSandboxPolicy(Sample("policy")).conditions, kReady));
}

TEST_P(ReleasedFormats, TheRootKeyOpensTheVerdict) {
  const PodVerdict verdict = StoredPod().verdict.value_or(PodVerdict());
  EXPECT_EQ(verdict.conclusion.contained, Truth::kTrue);
  EXPECT_EQ(ToJson(verdict.evidence.Open()), Sample("sandbox")["status"]["evidence"]);
}

TEST_P(ReleasedFormats, TheBaselineIsReadWholeAndMatchesItsEvidence) {
  const std::string text = ReadFile(Folder() / "baselines" / "gvisor-x86_64-user.json").value();
  const Baseline baseline = ParseBaseline(text).value();
  EXPECT_EQ(FormatBaseline(baseline), text);
  EXPECT_EQ(BaselineOf(ReadEvidence(Sample("sandbox")["status"]["evidence"])).value(), baseline);
}

INSTANTIATE_TEST_SUITE_P(Commit, ReleasedFormats, testing::Values("0b30dd5"));

}  // namespace
}  // namespace proofbox
