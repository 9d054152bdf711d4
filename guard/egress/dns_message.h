#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/base/ip.h"

// As much of RFC 1035 as a server needs that answers one question with at most one address.
namespace proofbox::guard {

struct DnsQuery {
  std::string name;  // in lower case, with each byte that no host name has written as %XX
  bool wants_ipv4 = false;
  std::string header_and_question;  // as they came, since a reply repeats them
};

enum class DnsStatus { kNoError = 0, kServerFailure = 2, kNoSuchName = 3 };

// Nothing unless it is a standard query with one question.
std::optional<DnsQuery> ReadDnsQuery(std::string_view datagram);

// The address is left out if the query is for another type of record.
std::string WriteDnsReply(const DnsQuery& query, DnsStatus status, const std::optional<IpAddress>& ipv4);

}  // namespace proofbox::guard
