#include "lib/baseline/commands.h"

#include <sstream>

#include "lib/base/system.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/text.h"

namespace proofbox::baseline {
namespace {

constexpr const char* kFile = "gvisor-x86_64-user.json";

class BaselineTest : public testing::Test {
 protected:
  int Run(decltype(Check) command, const std::string& typed = "", bool interactive = true) {
    std::istringstream in(typed);
    std::ostringstream out;
    const int status = command(folder_.path, evidence_, {in, out, interactive});
    printed_ = out.str();
    return status;
  }
  std::string Stored(const char* name) const { return ReadFile(folder_.path / name).value_or(""); }

  const ScratchFolder folder_;
  Evidence evidence_{.valid_for = {{"runtime", "gVisor"}, {"architecture", "x86_64"}, {"rights", "user"}},
                     .checks = {{"timeout", Verdict::kEnforced}, {"landlock", Verdict::kAbsent}},
                     .kernel_fields = {"status/Seccomp"}};
  std::string printed_;
};

TEST_F(BaselineTest, WithoutABaselineForThisStateNothingPasses) {
  EXPECT_EQ(Run(Check), 2);
  EXPECT_TRUE(Contains(printed_, "NOT CHECKED"));
  ASSERT_EQ(Run(Update), 0);
  EXPECT_EQ(Run(Check), 0);
  evidence_.valid_for["rights"] = "root";
  EXPECT_EQ(Run(Check), 2);
}

TEST_F(BaselineTest, AHeaderThatDisagreesOrADamagedFileIsNeitherTrustedNorOverwritten) {
  Run(Update);
  const std::string good = Stored(kFile);
  for (const std::string& text : {std::string(good).replace(good.find("gVisor"), 6, "Kata"), good.substr(0, 40),
                                  std::string("{}"), std::string(good).replace(good.find("Enforced"), 8, "enforced")}) {
    folder_.Write(kFile, text);
    EXPECT_EQ(Run(Check), 2) << text;
    EXPECT_EQ(Run(Update), 2);
    EXPECT_EQ(Stored(kFile), text);
  }
}

TEST_F(BaselineTest, WeakerFailsUnjudgedIsNotCheckedAndNewWarns) {
  Run(Update);
  const Evidence recorded = evidence_;
  const std::vector<std::pair<std::function<void(Evidence&)>, int>> cases = {
      {[](Evidence& now) { now.checks[0].verdict = Verdict::kNotPermitted; }, 1},
      {[](Evidence& now) { now.checks[1].verdict = Verdict::kNoEffect; }, 1},
      {[](Evidence& now) { now.checks.pop_back(); }, 1},
      {[](Evidence& now) { now.kernel_fields.clear(); }, 1},
      {[](Evidence& now) { now.checks[0].verdict = Verdict::kNotChecked; }, 2},
      {[](Evidence& now) { now.checks[1].verdict = Verdict::kEnforced; }, 0},
      {[](Evidence& now) { now.kernel_fields.emplace_back("status/NoNewPrivs"); }, 0}};
  for (const auto& [change, status] : cases) {
    change(evidence_ = recorded);
    EXPECT_EQ(Run(Check), status) << printed_;
    EXPECT_EQ(static_cast<bool>(Contains(printed_, "WARNING")), status == 0);
  }
}

TEST_F(BaselineTest, EachLossMustBeTypedBackOrNothingIsWritten) {
  Run(Update);
  const std::string before = Stored(kFile) + Stored("history.jsonl");
  evidence_.checks[0].verdict = Verdict::kNoEffect;
  evidence_.kernel_fields.clear();
  EXPECT_EQ(Run(Update, "timeout\nstatus/Seccomp\n", false), 2);
  for (const char* typed : {"", "y\ny\n", "timeout\n", "timeout\ntimeout\n"}) EXPECT_EQ(Run(Update, typed), 1);
  EXPECT_EQ(Stored(kFile) + Stored("history.jsonl"), before);

  EXPECT_EQ(Run(Update, "timeout\nstatus/Seccomp\n"), 0);
  EXPECT_EQ(Run(Check), 0);
  const std::string history = Stored("history.jsonl");
  EXPECT_EQ(Split(history, '\n').size(), 3);
  EXPECT_TRUE(Contains(history, R"({"drift":"weakened","from":"Enforced","key":"timeout","to":"NoEffect"})"));
}

TEST_F(BaselineTest, AStateCannotLeadOutOfTheFolder) {
  evidence_.valid_for["runtime"] = "../gvisor";
  EXPECT_EQ(Run(Update), 2);
}

// People keep these in git, where an editor may add a byte-order mark and CRLF.
TEST_F(BaselineTest, FormatOneStillOpens) {
  folder_.Write(
      kFile,
      "\xEF\xBB\xBF{\"format\": 1, \"checks\": {\"landlock\": \"Absent\", \"timeout\": \"Enforced\"},\r\n"
      R"("kernelFields": ["status/Seccomp"], "state": {"architecture": "x86_64", "rights": "user", "runtime": "gVisor"}})");
  EXPECT_EQ(Run(Check), 0) << printed_;
}

}  // namespace
}  // namespace proofbox::baseline
