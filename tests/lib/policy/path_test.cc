#include <gtest/gtest.h>

#include <regex>

#include "lib/policy/policy.h"
#include "tests/lib/policy/random_rules.h"
#include "tests/support/yaml.h"

namespace proofbox::policy {
namespace {

using Paths = std::initializer_list<const char*>;

void Expect(const std::string& allow, const std::string& deny, Paths passing, Paths failing) {
  const auto rule = [](const std::string& paths) {
    return "[{hosts: [a], http: [{methods: [GET], paths: " + paths + "}]}]";
  };
  const Policy policy =
      ParsePolicy(Dump(Yaml(Cat("{egress: ", rule(allow), deny.empty() ? "" : ", deny: " + rule(deny), "}")))).value();
  const auto passes = [scope = policy.egress.For(Target::Parse("a:443").value())](const char* written) {
    const auto path = Path::Parse(written);
    return path && scope.Request(MethodOf("GET"), *path);
  };
  for (const char* path : passing) EXPECT_TRUE(passes(path)) << allow << deny << " " << path;
  for (const char* path : failing) EXPECT_FALSE(passes(path)) << allow << deny << " " << path;
}

TEST(Paths, AStarStaysInItsSegmentAndTwoSpanAny) {
  Expect("['/a/*/c']", "", {"/a/b/c", "/a/b/c/", "/%61/b/c"}, {"/a/c", "/a/b/b/c", "/A/b/c", "/a/b/c;x"});
  Expect("['/info/refs*']", "", {"/info/refs", "/info/refs.x"}, {"/info/ref", "/info/refs/x"});
  Expect("['/a/**/c/**']", "", {"/a/c", "/a/b/b/c/d"}, {"/a", "/ac", "/a/bc"});
  Expect("['/']", "", {"/"}, {"/a"});
}

TEST(Paths, DotSegmentsAreRefusedInAnyEncoding) {
  Expect("['/**']", "", {"/a/...", "/a/..b", "/.a", "/a%2Fb", "/a%252e"},
         {"/a/..", "/a/./b", "/a/%2e%2E/b", "/a/.%2e", "/a%2F..%2Fb", "/a/..;x/b", "/a/%252e%252e/b", "/a/..%5Cb",
          "/a\\..\\b", "/a//b", "//", "/a%00", "/a%2", "a"});
}

TEST(Paths, DeniesIgnoreCaseEscapesAndParameters) {
  Expect("['/**']", "['/admin/x@y/**']", {"/admin", "/admins/x@y"},
         {"/admin/x@y", "/ADMIN/x@y/z", "/admin;v=1/x@y;w", "/admin/x%40y", "/admin%2Fx@y"});
}

TEST(Paths, AnEncodedSlashMustPassInBothReadings) {
  Expect("['/*']", "", {"/name"}, {"/@scope%2Fname"});
  Expect("['/*/*']", "", {"/@scope/name"}, {"/@scope%2Fname"});
  Expect("['/*', '/@*/*']", "", {"/@scope%2fname"}, {"/scope%2Fname"});
  Expect("['/projects/acme%2Fapp/**']", "", {"/projects/acme%2fapp/issues"}, {"/projects/acme/app/issues"});
}

TEST(Paths, APatternThatCouldNeverMatchIsAnError) {
  for (const char* bad : {"", "a", "/a**", "/a/../b", "/a//b", "/a?b=c", "/a%25"}) {
    EXPECT_FALSE(PathPattern::Parse(bad)) << bad;
  }
}

// The decision shares the matcher's machine, so the machine has a model of its own.
TEST(Paths, MatchAsARegularExpressionDoes) {
  const std::vector<Path> paths = AllPaths({"a", "b", "/"}, 5);
  for (int seed = 0; seed < 100; ++seed) {
    const std::string pattern = RandomRules(seed).Pattern({"a", "b", "*", "**", "a*", "*b", "a*b", "*a*"});
    std::string model = std::regex_replace(pattern, std::regex(R"(/\*\*)"), "(/[^/]+){0,}");
    const std::regex expression(std::regex_replace(model, std::regex(R"(\*)"), "[^/]*"));
    const PathPattern parsed = PathPattern::Parse(pattern).value();
    for (const Path& path : paths) {
      ASSERT_EQ(parsed.Matches(path, Reading::kAsLetter, false),
                std::regex_match(WriteLetters(path.letters), expression))
          << pattern << " " << path.ToString();
    }
  }
}

}  // namespace
}  // namespace proofbox::policy
