// Each folder here holds what one release stored or sent, and is never edited. Its keys belong to no cluster.

#include <gtest/gtest.h>

#include <filesystem>

#include "lib/api/gateway.h"
#include "lib/archive/archive.h"
#include "lib/base/system.h"
#include "lib/evidence/baseline.h"
#include "lib/policy/admission.h"
#include "lib/wire/keys.h"
#include "lib/wire/messages.h"
#include "operator/files/backup_record.h"
#include "operator/model/pod_state.h"
#include "operator/verdict/plan_verdict.h"
#include "operator/verdict/widening.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/scripted_transport.h"

namespace proofbox {
namespace {

class ReleasedFormats : public testing::TestWithParam<std::string> {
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
  if (GetParam() == "0b30dd5") migrated.update({{"state", "Running"}, {"containedThroughout", "Unknown"}});
  EXPECT_EQ(ToJson(ReadSandbox(Sample("sandbox")).status), migrated);
  Json pool_status = ToJson(ReadSandboxPool(Sample("pool")).status);
  if (GetParam() == "0b30dd5") pool_status.erase("desiredReplicas");  // which the first reconcile fills in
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

TEST_P(ReleasedFormats, ItsPodIsServedOrElseSaysWhatToDo) {
  const Conclusion conclusion = ContainmentOf(StoredPod());
  EXPECT_EQ(conclusion.contained == Truth::kTrue, GetParam() != "0b30dd5");
  EXPECT_EQ(conclusion.cause.message.find("kubectl cp") != std::string::npos, GetParam() == "0b30dd5");
}

INSTANTIATE_TEST_SUITE_P(Commit, ReleasedFormats, testing::Values("0b30dd5", "d962518"));

// What only the releases whose guards are still served have.
class ServedRelease : public ReleasedFormats {};

TEST_P(ServedRelease, ItsGuardIsHeardAndItsPodStillPasses) {
  const Pod pod = StoredPod();
  const Json recorded = Sample("guard-protocol");
  EXPECT_TRUE(wire::AuthenticateRelay({{Key().PolicyKey(pod.policy())}}, TextAt(recorded, "relayPreamble")));
  std::vector<wire::Message> heard;
  for (const std::string& line : StringsAt(recorded, "fromGuard")) heard.push_back(wire::Decode(line).value());
  EXPECT_TRUE(std::holds_alternative<wire::BeginTest>(heard.at(0)));
  EXPECT_TRUE(std::holds_alternative<wire::SameReport>(heard.at(2)));

  const GuardReport report = std::get<wire::Report>(heard.at(1)).report;
  const Observation seen{report, {report.routes, {}, report.routes, report.routes}};
  const std::vector<SupervisorRow> rows = {
      {1, pod.policy(), {1, 1, pod.meta.key.name, pod.meta.uid, std::make_shared<Observation>(seen)}}};
  const VerdictPlan plan = PlanVerdict(
      {.pod = pod,
       .rows = rows,
       .node = NodeFacts{"node1", "node-boot"},
       .node_control = Connections{{"10.200.0.1:10250", true}},
       .widening = FindWidening({std::make_shared<NetworkPolicy>(ReadNetworkPolicy(Sample("network-policy")))}, pod)});
  EXPECT_EQ(plan.answers.at(0).state, wire::DesiredState::kRelease) << plan.answers.at(0).why;
}

TEST_P(ServedRelease, ItsGuardFindsEveryMemberThatItReads) {
  for (const std::string& line : StringsAt(Sample("guard-protocol"), "toGuard")) {
    Json then = Json::parse(line);
    const Json now = Json::parse(wire::Encode(wire::Decode(line).value()));
    for (const char* unread : {"test_id", "breach", "send_whole"}) then.erase(unread);
    for (const auto& [member, value] : then.items()) EXPECT_EQ(At(now, member), value) << member << " of " << line;
  }
}

TEST_P(ServedRelease, ItsBackupRecordsLeadToTheirArchivesAndItsKeyIsKnownByItsHash) {
  Json sandbox = Sample("sandbox"), snapshot = Sample("snapshot");
  const std::string archive = TextAt(sandbox, "status.workspace.archive"),
                    copy = TextAt(snapshot, "status.workspace.archive");
  RootKey key = Key();
  key.store_key = TextAt(Sample("store-key"), "key");
  sandbox.erase("status");
  snapshot.erase("status");
  EXPECT_EQ(WithRecordedStatus(ReadSandbox(sandbox), key).status.workspace.value().archive.name, archive);
  EXPECT_EQ(WithRecordedStatus(ReadSandboxSnapshot(snapshot), key).status.workspace.value().archive.name, copy);

  const std::string presented = TextAt(Sample("presented-key"), "apiKey");
  EXPECT_EQ(HashOfToken(presented), TextAt(Sample("api-key"), "spec.hash"));
  EXPECT_TRUE(presented.starts_with(ApiKeyPrefixOf(ReadMeta(Sample("api-key")).key)));
}

TEST_P(ServedRelease, ItsArchiveOpens) {
  const ScratchFolder folder;
  const std::string bytes = ReadFile(Folder() / "workspace.tar.zst").value();
  for (const char* volume : {"workspace", "home"}) std::filesystem::create_directory(folder.path / volume);
  std::string_view unread = bytes;
  ASSERT_TRUE(archive::Unpack({{"workspace", folder.path / "workspace"}, {"home", folder.path / "home"}},
                              archive::Fidelity::kRestore, [&unread] { return std::exchange(unread, ""); }));
  EXPECT_EQ(ReadFile(folder.path / "workspace/link"), "kept\n");
  EXPECT_EQ(ReadFile(folder.path / "home/file"), "home\n");
}

INSTANTIATE_TEST_SUITE_P(Commit, ServedRelease, testing::Values("d962518"));

}  // namespace
}  // namespace proofbox
