#include "guard/egress/dns_message.h"

#include "lib/base/percent.h"
#include "lib/base/text.h"

namespace proofbox::guard {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kHeaderSize = 12, kLongestLabel = 63, kLongestName = 255;
constexpr unsigned char kResponseAndOpcode = 0xf8, kRecursionDesired = 0x01;
constexpr unsigned char kAuthoritativeResponse = 0x84, kRecursionAvailable = 0x80;
constexpr std::string_view kTypeAInInternet = "\0\1\0\1"sv;
// A pointer to the question's name, type A, class IN, five seconds to live, and four bytes of data.
constexpr std::string_view kStartOfAnswer = "\xc0\x0c\0\1\0\1\0\0\0\5\0\4"sv;

}  // namespace

std::optional<DnsQuery> ReadDnsQuery(std::string_view datagram) {
  if (datagram.size() < kHeaderSize || (datagram[2] & kResponseAndOpcode) != 0 || datagram.substr(4, 2) != "\0\1"sv)
    return std::nullopt;
  std::vector<std::string> labels;
  std::string_view rest = datagram.substr(kHeaderSize, kLongestName + kTypeAInInternet.size());
  while (!rest.empty() && rest[0] != '\0') {
    // A longer one would be a pointer, and nothing comes before the only question to point at.
    const auto size = static_cast<unsigned char>(rest[0]);
    if (size > kLongestLabel || size >= rest.size()) return std::nullopt;
    labels.push_back(PercentEncoded(Lowercase(rest.substr(1, size)), "-_"));
    rest.remove_prefix(1 + size);
  }
  if (rest.size() < 1 + kTypeAInInternet.size()) return std::nullopt;
  const std::string_view type_and_class = rest.substr(1, kTypeAInInternet.size());
  return DnsQuery{labels.empty() ? "." : Join(labels, "."), type_and_class == kTypeAInInternet,
                  std::string(datagram.begin(), type_and_class.end())};
}

std::string WriteDnsReply(const DnsQuery& query, DnsStatus status, const std::optional<IpAddress>& ipv4) {
  const bool has_answer = ipv4 && query.wants_ipv4;
  std::string reply = query.header_and_question;
  reply[2] = static_cast<char>(kAuthoritativeResponse | (reply[2] & kRecursionDesired));
  reply[3] = static_cast<char>(kRecursionAvailable | static_cast<int>(status));
  reply.replace(6, 6, has_answer ? "\0\1\0\0\0\0"sv : "\0\0\0\0\0\0"sv);  // the counts of the three kinds of record
  if (has_answer) reply.append(kStartOfAnswer).append(ipv4->bytes.end() - 4, ipv4->bytes.end());
  return reply;
}

}  // namespace proofbox::guard
