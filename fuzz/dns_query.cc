// The workload's DNS queries to its guard.

#include "fuzz/fuzz.h"
#include "guard/egress/dns_message.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace proofbox;
  const auto query = guard::ReadDnsQuery(AsText(data, size));
  if (!query) return 0;
  // The name goes into a request line.
  Require(!query->name.empty() &&
          query->name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.%ABCDEF") == std::string::npos);
  const std::string reply = guard::WriteDnsReply(*query, guard::DnsStatus::kNoError, IpAddress::Loopback());
  Require(reply.size() <= 512 && !guard::ReadDnsQuery(reply));
  return 0;
}
