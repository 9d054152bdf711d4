#include "lib/policy/admission.h"
#include "tests/support/text.h"
#include "tests/support/yaml.h"

namespace proofbox::policy {
namespace {

// Each finding's rule, with its counterexample.
std::string RulesOf(const Findings& findings) {
  std::vector<std::string> found;
  for (const Finding& each : findings) found.emplace_back(Trim(Cat(each.rule, " ", each.counterexample)));
  return Join(found, "; ");
}

Json PoolOffering(const std::string& claimable, const std::string& container = "") {
  return Yaml(
      Cat("spec: {claimable: ", claimable, ", podTemplate: {spec: {containers: [{image: a, ", container, "}]}}}"));
}

Bounds Limiting(const std::string& claimable) {
  return {.boundaries = {std::make_shared<Boundary>(ReadBoundary(Yaml("spec: {claimable: " + claimable + "}")))}};
}

std::string Offering(const std::string& pattern, const Bounds& bounds = {}) {
  return RulesOf(Review(Kind::kSandboxPool, PoolOffering("{images: ['" + pattern + "']}"), bounds));
}

std::string Choosing(const std::string& choice, const std::string& claimable, const Bounds& bounds = {}) {
  const Json sandbox = Yaml("spec: {poolRef: {name: p}, " + choice + "}");
  const Findings own = Review(Kind::kSandbox, sandbox, bounds);
  return RulesOf(own.empty() ? ReviewAgainstPolicy(sandbox["spec"], PoolOffering(claimable), Json()) : own);
}

TEST(Claimable, AnImageIsJudgedByTheNameThatANodeWouldPull) {
  const std::string digest = "@sha256:" + std::string(64, 'a');
  const std::vector<std::tuple<std::string, std::string, bool>> cases = {
      {"docker.io/library/*", "python:3.12", true},
      {"docker.io/library/*", "index.docker.io/python" + digest, true},
      {"docker.io/library/*", "evil/python", false},
      {"docker.io/library/*", "docker.io/library/a/b", false},
      {"ghcr.io/acme/**", "ghcr.io/acme/a/b:1", true},
      {"ghcr.io/acme/**", "ghcr.io/acme-evil/a", false},
      {"ghcr.io/acme/**", "ghcr.io:444/acme/a", false},
      {"r.test/tasks/eval-*", "r.test/tasks/eval-7", true},
      {"r.test/tasks/eval-*", "r.test/tasks/other", false},
      {"python", "python:3.12", true},
      {"python", "python3", false},
      {"python:3.12", "python:3.12", true},
      {"python:3.12", "python", false},
      {"python:3.12", "python:3.12" + digest, false},  // the digest decides what is pulled
      {"python" + digest, "python:any" + digest, true}};
  for (const auto& [pattern, image, allowed] : cases) {
    const std::string found = Choosing("image: '" + image + "'", "{images: ['" + pattern + "']}");
    EXPECT_TRUE(allowed ? found.empty() : found.starts_with("exceeds-pool "))
        << pattern << " " << image << " " << found;
  }
  for (const char* image :
       {"", " python", "Python", "ghcr.io/acme/../evil/a", "ghcr.io/acme//a", "a:", "a@sha256:1", "a/*"})
    EXPECT_EQ(Choosing(Cat("image: '", image, "'"), "{images: ['ghcr.io/acme/**']}"), "invalid-value") << image;
}

TEST(Claimable, APoolOffersNothingThatItDoesNotList) {
  EXPECT_EQ(Choosing("image: python", "null"), "exceeds-pool docker.io/library/python:latest");
  EXPECT_EQ(Choosing("resources: {cpu: 1}", "{maxResources: {memory: 1Gi}}"), "exceeds-pool");
  EXPECT_EQ(Choosing("resources: {cpu: 2001m}", "{maxResources: {cpu: 2}}"), "exceeds-pool");
  EXPECT_EQ(Choosing("resources: {cpu: 2000m, memory: 1G}", "{maxResources: {cpu: 2, memory: 1Gi}}"), "");
  for (const char* amount : {"0", "-1", "1e9", "1Ei"})
    EXPECT_EQ(Choosing(Cat("resources: {memory: '", amount, "'}"), "{maxResources: {memory: 1Gi}}"), "invalid-value");
}

TEST(Claimable, ABroadListIsRefusedAsABroadHostIs) {
  EXPECT_EQ(Offering("**"), "any-host example.test/app");
  EXPECT_EQ(Offering("ghcr.io/**"), "public-wildcard ghcr.io/example/app");
  EXPECT_EQ(Offering("us-docker.pkg.dev/**"), "public-wildcard us-docker.pkg.dev/example/app");
  EXPECT_EQ(Offering("ghcr.io/**", {.waivers = {rule::kPublicWildcard}}), "");
  for (const char* narrow : {"ghcr.io/acme/**", "docker.io/library/*", "registry.corp.test/**"})
    EXPECT_EQ(Offering(narrow), "");
  for (const char* unclear : {"*", "python*", "acme/*", "*.io/a", "r.test/*/a", "r.test/a**", "r.test/a:*"})
    EXPECT_EQ(Offering(unclear), "invalid-value") << unclear;
}

TEST(Claimable, ABoundaryLimitsThePoolAndTheChoice) {
  const Bounds bounds = Limiting("{images: ['r.test/a/*', 'r.test/b:1'], maxResources: {cpu: 2}}");
  EXPECT_EQ(Offering("r.test/a/x-*", bounds), "");
  EXPECT_EQ(Offering("r.test/a/**", bounds), "exceeds-boundary r.test/a/example/app");
  EXPECT_EQ(Offering("r.test/b", bounds), "exceeds-boundary r.test/b:example");
  EXPECT_EQ(RulesOf(Review(Kind::kSandboxPool, PoolOffering("{maxResources: {cpu: 3, memory: 1Ti}}"), bounds)),
            "exceeds-boundary");
  const std::string earlier_pool = "{images: ['r.test/**'], maxResources: {cpu: 8}}";
  EXPECT_EQ(Choosing("image: 'r.test/c:1'", earlier_pool, bounds), "exceeds-boundary r.test/c:1");
  EXPECT_EQ(Choosing("resources: {cpu: 4}", earlier_pool, bounds), "exceeds-boundary");
  EXPECT_EQ(Choosing("image: 'r.test/b:1', resources: {cpu: 2}", earlier_pool, bounds), "");
}

TEST(Claimable, TheNodesCacheIsNeverTrusted) {
  const auto with = [](const char* policy) {
    return RulesOf(Review(Kind::kSandboxPool, PoolOffering("{images: [a]}", policy)));
  };
  EXPECT_EQ(with("imagePullPolicy: IfNotPresent"), "invalid-value");
  EXPECT_EQ(with("imagePullPolicy: Always"), "");
}

}  // namespace
}  // namespace proofbox::policy
