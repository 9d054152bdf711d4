#include "lib/wire/keys.h"
#include "lib/wire/messages.h"
#include "tests/support/observations.h"
#include "tests/support/text.h"

namespace proofbox::wire {
namespace {

TEST(RelayPreamble, HoldsForOnePodOfOnePolicy) {
  const std::string key = GuardKey("1.policy", "a");
  EXPECT_EQ(AuthenticateRelay({{"2.newer", "1.policy"}}, RelayPreamble(key, "a")).value().pod, "a");
  EXPECT_FALSE(AuthenticateRelay({{"1.policy"}}, RelayPreamble(key, "b")));
  EXPECT_FALSE(AuthenticateRelay({{"1.other"}}, RelayPreamble(key, "a")));
  EXPECT_FALSE(AuthenticateRelay({{"2.policy"}}, RelayPreamble(key, "a")));
  EXPECT_FALSE(AuthenticateRelay({{"1.policy"}}, RelayPreamble(PodKeyPart("1.policy", "a"), "a")));
  std::string preamble = RelayPreamble(key, "a", 4);
  EXPECT_EQ(AuthenticateRelay({{"1.policy"}}, preamble).value_or(RelayIdentity()).sequence, 4);
  EXPECT_FALSE(AuthenticateRelay({{"1.policy"}}, preamble.replace(preamble.find(" 4 "), 3, " 0 ")));
  EXPECT_FALSE(AuthenticateRelay({{"1.policy"}}, "CONNECT a:443 HTTP/1.1"));
}

TEST(Messages, AnObservationSurvivesTheTrip) {
  const std::string sent = Encode(PodRow{
      1, 2, "pod", "uid", std::make_shared<Observation>(CleanObservation()), 3, 4, 5, {{"id", {.dns = {"UDP"}}}}});
  const Message message = Decode(sent).value();
  EXPECT_EQ(std::get<PodRow>(message).result->report.kernel.sign, Isolation::kGvisor);
  EXPECT_EQ(Encode(message), sent);
}

TEST(Messages, WhatANewerVersionAddsIsPassedOver) {
  EXPECT_TRUE(std::holds_alternative<Unknown>(Decode(R"({"type": "later"})").value()));
  EXPECT_EQ(std::get<Configured>(Decode(R"({"type": "configured", "digest": "d", "later": 1})").value()).digest, "d");
}

TEST(Messages, WhatIsMalformedIsAnError) {
  for (const char* text : {"{", R"({"type": "pod-row"})", R"({"type": "report", "report": {"routes": ["Pigeon"]}})",
                           R"({"type": "decision", "test_id": "", "release": "true", "why": ""})"}) {
    EXPECT_FALSE(Decode(text)) << text;
  }
}

}  // namespace
}  // namespace proofbox::wire
