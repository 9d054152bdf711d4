#include <gtest/gtest.h>

#include "gateway/cluster/tokens.h"
#include "gateway/http/budgets.h"
#include "gateway/limits.h"
#include "gateway/sandbox/preview_headers.h"
#include "tests/gateway/refusals.h"

namespace proofbox::gateway {
namespace {

ServedSandbox SandboxWith(const std::string& id, const std::string& uid) {
  ServedSandbox sandbox;
  sandbox.id = id;
  sandbox.meta.uid = uid;
  return sandbox;
}

TEST(Tokens, HoldForOneUseOfOneSandboxUntilTheirKeyIsForgotten) {
  const std::string token = Tokens({"1-a.secret"}).Make(TokenUse::kTraffic, SandboxWith("box", "uid"));
  const Tokens rotated({"2-b.other", "1-a.secret"});
  EXPECT_EQ(rotated.Check(TokenUse::kTraffic, "box", token), "uid");
  EXPECT_EQ(rotated.Check(TokenUse::kCommands, "box", token), std::nullopt);
  EXPECT_EQ(rotated.Check(TokenUse::kTraffic, "other", token), std::nullopt);
  EXPECT_EQ(rotated.Check(TokenUse::kTraffic, "box", "1-a.new" + token.substr(token.rfind('.'))), std::nullopt);
  EXPECT_EQ(Tokens({"2-b.other"}).Check(TokenUse::kTraffic, "box", token), std::nullopt);
}

TEST(SandboxIdOf, ANameFromOneNamespaceMeansNothingInAnother) {
  const std::string name = OwnerIdOf({"ours", "key"}, "hash") + "0123456789abcd";
  EXPECT_EQ(SandboxIdOf({"ours", name}), name);
  EXPECT_NE(SandboxIdOf({"theirs", name}), name);
  const std::string other = SandboxIdOf({"ours", "agent"});
  EXPECT_NE(SandboxIdOf({"ours", other}), other);
}

TEST(Budgets, OneKeysBurstLeavesAnothersAloneAndIsPaidOffInTime) {
  io::Loop loop;
  Budgets budgets(loop);
  const Instant now = SteadyTime();
  const auto call = [&](const char* key, Instant at) { return RefusalOf([&] { budgets.CountApiCall(key, at); }); };
  for (int count = 0; count < limit::kApiCallsAtOnce; ++count) ASSERT_EQ(call("a", now), "accepted");
  EXPECT_TRUE(call("a", now).starts_with("429"));
  EXPECT_EQ(call("b", now), "accepted");
  EXPECT_EQ(call("a", now + 10ms), "accepted");
}

TEST(Budgets, HeldBytesCountUntilTheyAreReleased) {
  io::Loop loop;
  Budgets budgets(loop);
  budgets.Hold("a", limit::kHeldByKey);
  EXPECT_TRUE(RefusalOf([&] { budgets.Hold("a", 1); }).starts_with("429"));
  EXPECT_EQ(RefusalOf([&] { budgets.Hold("b", 1); }), "accepted");
  budgets.Release("a", 1);
  EXPECT_EQ(RefusalOf([&] { budgets.Hold("a", 1); }), "accepted");
}

TEST(Budgets, KeysThatHaveMuchLeaveRoomForThoseThatHaveLittle) {
  io::Loop loop;
  Budgets budgets(loop);
  const auto open = [&budgets](const std::string& key) { return RefusalOf([&] { budgets.OpenCall(key); }); };
  std::size_t opened = 0;
  for (const char* greedy : {"a", "b", "c"}) {
    while (open(greedy) == "accepted") ++opened;
  }
  EXPECT_EQ(opened, limit::kCalls / 4 * 3 + limit::kFewCalls);
  EXPECT_EQ(open("modest"), "accepted");
}

std::string HeadersOf(const net::HttpHead& head) {
  std::string text;
  for (const auto& [name, value] : head.headers) text += Cat(name, ": ", value, "|");
  return text;
}

TEST(RequestForSandbox, HoldsNoKeyOrTokenButTheApplicationsOwn) {
  const net::HttpHead request{.headers = {{"X-API-KEY", "e2b_1"},
                                          {"X-Access-Token", "1-a.uid.signature"},
                                          {"X-API-Key", "the app's"},
                                          {"X-Access-Token", "its.own.token"},
                                          {"E2B-Traffic-Access-Token", "t"},
                                          {"Authorization", "Bearer e2b_1"},
                                          {"Authorization", "Bearer theirs"},
                                          {"Cookie", "a=1; __Host-proofbox=t; __Host-proofbox-cross-site=t; b=2"}}};
  EXPECT_EQ(HeadersOf(RequestForSandbox(request, Tokens({"1-a.secret"}))),
            "X-API-Key: the app's|X-Access-Token: its.own.token|Authorization: Bearer theirs|Cookie: a=1; "
            "b=2|X-Forwarded-Proto: https|");
}

TEST(ConfineResponse, CookiesStayOnTheirOwnHost) {
  net::HttpHead own{.headers = {{"Set-Cookie", "a=1; DOMAIN =boxes.test; Path=/"},
                                {"Set-Cookie", "domain=kept"},
                                {"Set-Cookie", "__Host-proofbox=x"}}};
  net::HttpHead shared = own;
  ConfineResponse(own, true);
  EXPECT_EQ(HeadersOf(own), "Set-Cookie: a=1; Path=/|Set-Cookie: domain=kept|Origin-Agent-Cluster: ?1|");
  ConfineResponse(shared, false);
  EXPECT_FALSE(shared.Has("set-cookie"));
  EXPECT_EQ(shared.All("content-security-policy").at(0), "sandbox");
}

TEST(UsableTokensOf, ASiblingPreviewMayLinkButNotFetch) {
  const auto is_refused = [](const char* method, net::Headers headers) {
    headers.push_back({"Host", "1-a.boxes.test"});
    headers.push_back({"Cookie", "__Host-proofbox=t"});
    return UsableTokensOf({.method = method, .headers = headers}).empty();
  };
  EXPECT_FALSE(is_refused("GET", {{"Origin", "https://1-a.boxes.test"}}));
  EXPECT_FALSE(is_refused("GET", {{"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Mode", "navigate"}}));
  EXPECT_TRUE(is_refused("GET", {{"Origin", "https://1-b.boxes.test"}}));
  EXPECT_TRUE(is_refused("GET", {{"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Mode", "no-cors"}}));
  EXPECT_TRUE(is_refused("POST", {{"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Mode", "navigate"}}));
}

TEST(UsableTokensOf, OnlyTheKindOfPageThatFramedALinkCanFrameItsPreview) {
  const auto from = [](const char* site, const char* place) {
    return net::HttpHead{
        .method = "GET",
        .headers = {{"Sec-Fetch-Site", site}, {"Sec-Fetch-Mode", "navigate"}, {"Sec-Fetch-Dest", place}}};
  };
  const auto works = [](const net::HttpHead& opener, net::HttpHead later) {
    const std::string cookie = CookieForLink(opener, "t");
    later.Set("Cookie", cookie.substr(0, cookie.find(';')));
    return UsableTokensOf(later) == std::vector<std::string>{"t"};
  };
  const net::HttpHead window = from("none", "document"), site = from("cross-site", "iframe"),
                      sibling = from("same-site", "iframe"), itself = from("same-origin", "iframe");
  EXPECT_TRUE(works(site, site));
  EXPECT_TRUE(works(site, itself));
  EXPECT_FALSE(works(site, sibling));
  EXPECT_FALSE(works(window, site));
  EXPECT_FALSE(works(window, sibling));
  EXPECT_TRUE(CookieForLink(site, "t").ends_with("SameSite=None; Partitioned"));
}

}  // namespace
}  // namespace proofbox::gateway
