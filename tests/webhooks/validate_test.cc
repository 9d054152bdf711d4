#include "webhooks/validate.h"

#include "tests/support/text.h"
#include "tests/support/yaml.h"

namespace proofbox::webhooks {
namespace {

net::HttpResponse Post(const std::string& body) {
  return Validate({"POST", "/validate", body}, {}, [](Kind, bool) {});
}

std::string ReviewOf(const std::string& kind, const std::string& spec) {
  return Dump(
      Yaml("request: {uid: id, kind: {group: proofbox.dev, kind: " + kind + "}, object: {spec: " + spec + "}}"));
}

TEST(Validate, ADenialIsASuccessfulReplyWithTheFindings) {
  const net::HttpResponse response = Post(ReviewOf("SandboxPolicy", "{egress: [{hosts: ['**']}]}"));
  const Json review = Json::parse(response.body);
  EXPECT_EQ(response.status, 200);
  EXPECT_EQ(TextAt(review, "response.uid"), "id");
  EXPECT_EQ(At(review, "response.allowed"), false);
  EXPECT_TRUE(Contains(TextAt(review, "response.status.message"), "spec.egress[0].hosts[0]: "));
  EXPECT_TRUE(IsTrueAt(Json::parse(Post(ReviewOf("SandboxPolicy", "{}")).body), "response.allowed"));
}

TEST(Validate, WhatItCannotJudgeIsNeverAllowed) {
  for (const std::string& body : {std::string(), std::string("[]"), std::string(100'000, '['), ReviewOf("Pod", "{}")}) {
    EXPECT_EQ(Post(body).status, 400);
  }
}

}  // namespace
}  // namespace proofbox::webhooks
