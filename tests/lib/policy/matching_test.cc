#include "lib/policy/match/addresses.h"
#include "lib/policy/policy.h"
#include "tests/support/text.h"

namespace proofbox::policy {
namespace {

bool Matches(const char* pattern, const char* host) {
  return HostPattern::Parse(pattern).value().Matches(Host::Parse(host).value());
}
IpAddress Ip(const char* text) { return IpAddress::Parse(text).value(); }

TEST(HostPattern, WildcardsCountLabelsAndNeverMatchTheApex) {
  EXPECT_TRUE(Matches("*.example.com", "a.example.com"));
  EXPECT_FALSE(Matches("*.example.com", "a.b.example.com"));
  EXPECT_TRUE(Matches("**.example.com", "a.b.example.com"));
  for (const char* pattern : {"*.example.com", "**.example.com"}) {
    for (const char* host : {"example.com", "badexample.com", "a.badexample.com", "a.example.com.evil.org"}) {
      EXPECT_FALSE(Matches(pattern, host)) << pattern << " " << host;
    }
  }
}

TEST(HostPattern, IgnoresCaseAndATrailingDot) {
  EXPECT_TRUE(Matches("PyPI.org.", "pypi.ORG"));
  EXPECT_TRUE(Matches("pypi.org", "pypi.org."));
  EXPECT_FALSE(Matches("pypi.org", "a.pypi.org"));
}

TEST(HostPattern, AnAddressMatchesOnlyItselfInAnySpelling) {
  for (const char* spelling : {"10.0.0.1", "167772161", "0xa000001", "012.1", "[::ffff:a00:1]"}) {
    EXPECT_TRUE(Matches("10.0.0.1", spelling)) << spelling;
    EXPECT_FALSE(Matches("**", spelling)) << spelling;
  }
  EXPECT_FALSE(Matches("10.0.0.1", "10.0.0.2"));
}

TEST(HostPattern, AMistakeShowsTheRightForm) {
  EXPECT_TRUE(Contains(HostPattern::Parse("https://pypi.org/").error(), R"(as "pypi.org".)"));
  EXPECT_TRUE(Contains(HostPattern::Parse("pypi.org:443").error(), "the port under ports"));
  EXPECT_TRUE(Contains(HostPattern::Parse("bücher.de").error(), "Punycode"));
  for (const char* bad : {"", "*", "a.*.com", "*a.com", "a..com", "*.10.0.0.1", "1.2.3.4.5", "a b", "*.", "a.com.."}) {
    EXPECT_FALSE(HostPattern::Parse(bad)) << bad;
  }
}

TEST(Target, NeedsOneHostAndOnePort) {
  EXPECT_EQ(Target::Parse("[2001:DB8::1]:443").value().ToString(), "[2001:db8::1]:443");
  for (const char* bad :
       {"a.com", "a.com:", "a.com:0", "a.com:65536", ":443", "::1:443", "u@a.com:443", "a.com:443/"}) {
    EXPECT_FALSE(Target::Parse(bad)) << bad;
  }
}

TEST(ReachOf, SeesThroughWrappedAddresses) {
  for (const char* text : {"8.8.8.8", "172.32.0.1", "2606:4700::1", "64:ff9b::808:808"}) {
    EXPECT_EQ(ReachOf(Ip(text)), Reach::kPublic) << text;
  }
  for (const char* text : {"10.0.0.1", "100.64.0.1", "224.0.0.1", "fd00::1", "2002:c0a8:101::", "64:ff9b:1::1"}) {
    EXPECT_EQ(ReachOf(Ip(text)), Reach::kPrivate) << text;
  }
  for (const char* text : {"127.0.0.1", "0.0.0.0", "::", "::1", "169.254.169.254", "::ffff:7f00:1",
                           "64:ff9b::a9fe:a9fe", "2002:7f00:1::", "fd00:ec2::254", "100.100.100.200", "fe80::1"}) {
    EXPECT_EQ(ReachOf(Ip(text)), Reach::kLocal) << text;
  }
}

TEST(Policy, OneRuleMustMatchHostPortAndAddress) {
  const Policy policy = ParsePolicy(R"({"egress": [
      {"name": "open", "hosts": ["a.example.com"]},
      {"name": "mirror", "hosts": ["b.example.com"], "ports": [8443], "allowedCIDRs": ["10.20.0.0/24"]}]})")
                            .value();
  const auto rule_for = [&](const char* target, const char* address) -> std::string {
    const Rule* rule = policy.egress.For(Target::Parse(target).value()).At(Ip(address)).Connection().allowed_by;
    return rule == nullptr ? "none" : rule->name;
  };
  EXPECT_EQ(rule_for("a.example.com:443", "8.8.8.8"), "open");
  EXPECT_EQ(rule_for("b.example.com:8443", "10.20.0.7"), "mirror");
  EXPECT_EQ(rule_for("a.example.com:8443", "8.8.8.8"), "none");
  EXPECT_EQ(rule_for("a.example.com:443", "10.20.0.7"), "none");
  EXPECT_EQ(rule_for("b.example.com:8443", "10.20.1.7"), "none");
  EXPECT_EQ(rule_for("b.example.com:8443", "127.0.0.1"), "none");
  EXPECT_FALSE(ParsePolicy("{}").value().egress.For(Target::Parse("a.example.com:443").value()).Connection());
}

}  // namespace
}  // namespace proofbox::policy
