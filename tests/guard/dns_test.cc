#include "guard/egress/dns_message.h"
#include "guard/egress/stand_ins.h"
#include "tests/support/loopback.h"

namespace proofbox::guard {
namespace {

using namespace std::string_literals;

std::string Query(const std::string& name, const std::string& type = "\0\1"s) {
  return "id\1\0\0\1\0\0\0\0\0\1"s + name + '\0' + type + "\0\1"s;
}

TEST(DnsMessage, AReplyRepeatsTheQuestionAndHasAnAddressOnlyForTypeA) {
  const std::string name = "\1A\4test";
  const DnsQuery query = ReadDnsQuery(Query(name) + "an EDNS record").value_or(DnsQuery());
  EXPECT_EQ(query.name, "a.test");
  EXPECT_EQ(WriteDnsReply(query, DnsStatus::kNoError, IpAddress::Parse("127.129.1.2")),
            "id\x85\x80\0\1\0\1\0\0\0\0"s + name + "\0\0\1\0\1\xc0\x0c\0\1\0\1\0\0\0\5\0\4\x7f\x81\1\2"s);
  const DnsQuery for_ipv6 = ReadDnsQuery(Query(name, "\0\x1c"s)).value_or(DnsQuery());
  EXPECT_EQ(WriteDnsReply(for_ipv6, DnsStatus::kNoError, IpAddress::Loopback()),
            "id\x85\x80\0\1\0\0\0\0\0\0"s + name + "\0\0\x1c\0\1"s);
}

TEST(DnsMessage, OddBytesStayTextAndWhatIsNoQueryIsDropped) {
  EXPECT_EQ(ReadDnsQuery(Query("\5a.\r\n \1b")).value_or(DnsQuery()).name, "a%2E%0D%0A%20.b");
  const std::string good = Query("\1a");
  for (std::size_t size = 0; size < good.size(); ++size) EXPECT_FALSE(ReadDnsQuery(good.substr(0, size))) << size;
  EXPECT_FALSE(ReadDnsQuery(Query("\xc0\x0c")));
  EXPECT_FALSE(ReadDnsQuery(Query(Join(std::vector<std::string>(128, "\1a"), ""))));
  EXPECT_FALSE(ReadDnsQuery(std::string(good).replace(2, 1, "\x81")));
}

using StandInsTest = LoopbackTest;

TEST_F(StandInsTest, ANameKeepsItsAddressAcrossRestartsAndALeaseGivesItsPortBack) {
  const std::uint16_t port = io::Listen(loop_, Local(), {}).value()->port();
  std::string asked;
  std::optional<StandIns> stand_ins(std::in_place, loop_, std::nullopt, nullptr);
  const IpAddress address = stand_ins->Open("a.test", {port}).value();
  stand_ins.emplace(loop_, 500ms, [&asked](const io::StreamPtr&, const std::string& target) { asked = target; });
  EXPECT_NE(stand_ins->Open("b.test", {port}).value(), address);
  EXPECT_EQ(stand_ins->Open("a.test", {port}).value(), address);
  EXPECT_FALSE(io::Listen(loop_, {{}, port}, {}));
  io::Dial(loop_, {address, port}, 30s, [](const auto&) {});
  RunUntil([&] { return !asked.empty(); });
  EXPECT_EQ(asked, Cat("a.test:", port));

  Result<io::ListenerPtr> workload;
  RunUntil([&] { return (workload = io::Listen(loop_, {{}, port}, {})).has_value(); });
  EXPECT_FALSE(stand_ins->Open("a.test", {port})) << "its connections would reach the workload's own server";
}

}  // namespace
}  // namespace proofbox::guard
