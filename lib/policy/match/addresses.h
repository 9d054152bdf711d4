#pragma once

#include <vector>

#include "lib/base/ip.h"

// In all of these, a NAT64 or 6to4 form counts as the IPv4 address inside it.
namespace proofbox::policy {

enum class Reach {
  kPublic,
  kPrivate,  // needs a rule's allowedCIDRs
  kLocal,    // loopback, link-local, metadata or unspecified: never dialled
};

IpAddress Unwrap(const IpAddress& address);
IpRange Unwrap(const IpRange& range);

Reach ReachOf(const IpAddress& address);
// Whether it is an IPv4 link-local address that no known metadata service has, such as a node-local resolver's.
bool IsPlainLinkLocal(const IpAddress& address);
bool TouchesLocal(const IpRange& range);

// Whether it holds more private addresses in one piece than an IPv4 /16 or an IPv6 /48.
bool IsBroad(const IpRange& range);

// In order, the addresses at which membership of one of the ranges, or reach, can change.
std::vector<IpAddress> EdgesOf(const std::vector<IpRange>& ranges);

}  // namespace proofbox::policy
