#include "webhooks/validate.h"

#include "tests/support/scripted_transport.h"
#include "tests/support/text.h"
#include "tests/support/yaml.h"

namespace proofbox::webhooks {
namespace {

std::string ReviewOf(const std::string& kind, const std::string& spec) {
  return Dump(
      Yaml("request: {uid: id, kind: {group: proofbox.dev, kind: " + kind + "}, object: {spec: " + spec + "}}"));
}

class ValidateTest : public testing::Test {
 protected:
  net::HttpResponse Post(const std::string& body) {
    return Validate({"POST", "/validate", body}, {client_, {}}, [](std::string_view, bool) {});
  }

  Json ResponseTo(const std::string& policy) {
    const net::HttpResponse response = Post(ReviewOf("SandboxPolicy", policy));
    EXPECT_EQ(response.status, 200);
    return Json::parse(response.body)["response"];
  }

  ScriptedTransport transport_;
  kube::Client client_{transport_, "test"};
};

TEST_F(ValidateTest, ADenialIsASuccessfulReplyWithTheFindings) {
  transport_.Answer(200);
  const Json response = ResponseTo("{egress: [{hosts: ['**']}]}");
  EXPECT_EQ(TextAt(response, "uid"), "id");
  EXPECT_EQ(At(response, "allowed"), false);
  EXPECT_TRUE(Contains(TextAt(response, "status.message"), "spec.egress[0].hosts[0]: "));
  transport_.Answer(200);
  EXPECT_TRUE(IsTrueAt(ResponseTo("{}"), "allowed"));
}

TEST_F(ValidateTest, WhatItCannotJudgeIsNeverAllowed) {
  for (const std::string& body : {std::string(), std::string("[]"), std::string(100'000, '['), ReviewOf("Pod", "{}")}) {
    EXPECT_EQ(Post(body).status, 400);
  }
  transport_.LoseReply();
  const Json response = ResponseTo("{}");
  EXPECT_EQ(At(response, "allowed"), false);
  EXPECT_TRUE(Contains(TextAt(response, "status.message"), "cannot list sandboxboundaries"));
}

TEST_F(ValidateTest, ANetworkPolicyIsRefusedOnlyIfItIsKnownToWidenASandboxPod) {
  const auto response_to = [this](const std::string& spec) {
    const Json review = Yaml(
        "request: {uid: id, namespace: ns, kind: {group: networking.k8s.io, kind: NetworkPolicy}, object: {spec: " +
        spec + "}}");
    return Json::parse(Post(Dump(review)).body)["response"];
  };
  const std::string widening =
      "{podSelector: {matchLabels: {app: a}, matchExpressions: [{key: b, operator: DoesNotExist}]}, policyTypes: "
      "[Egress], egress: [{}]}";
  transport_.Answer(200, Yaml("items: [{metadata: {name: sandbox-1}}]"));
  EXPECT_TRUE(Contains(TextAt(response_to(widening), "status.message"), "operator: NotIn, values: [sandbox]"));
  EXPECT_TRUE(Contains(transport_.requests.back().path,
                       "/ns/pods?limit=100&labelSelector=proofbox.dev%2Frole%3Dsandbox%2Capp%20in%20%28a%29%2C%21b&"));
  transport_.Answer(200);
  EXPECT_TRUE(IsTrueAt(response_to(widening), "allowed"));
  transport_.LoseReply();
  EXPECT_TRUE(IsTrueAt(response_to(widening), "allowed"));
  EXPECT_TRUE(IsTrueAt(response_to("{policyTypes: [Ingress], egress: [{}]}"), "allowed"));
}

}  // namespace
}  // namespace proofbox::webhooks
