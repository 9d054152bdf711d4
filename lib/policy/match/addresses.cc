#include "lib/policy/match/addresses.h"

#include <algorithm>
#include <vector>

namespace proofbox::policy {
namespace {

using Ranges = std::vector<IpRange>;

Ranges ParseAll(std::initializer_list<const char*> texts) {
  Ranges ranges;
  for (const char* text : texts) ranges.push_back(IpRange::Parse(text).value());
  return ranges;
}

const Ranges& Wrappers() {
  static const Ranges kRanges = ParseAll({"64:ff9b::/96", "2002::/16"});
  return kRanges;
}

const Ranges& Local() {
  static const Ranges kRanges =
      ParseAll({"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "::/96", "fe80::/10",
                // The metadata and host services of clouds that keep them outside link-local space.
                "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128"});
  return kRanges;
}

// What IANA's special-purpose registries mark as not globally reachable, and all IPv6 outside 2000::/3.
const Ranges& Private(bool v4) {
  static const Ranges kV4 =
      ParseAll({"10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24",
                "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3"});
  static const Ranges kV6 = ParseAll({"::/3", "4000::/2", "8000::/1", "2001::/23", "2001:db8::/32", "3fff::/20"});
  return v4 ? kV4 : kV6;
}

bool AnyOverlaps(const Ranges& ranges, const IpRange& range) {
  return std::ranges::any_of(ranges, [&range](const IpRange& each) { return each.Overlaps(range); });
}

// The first address past the range, which wraps round at the end of all addresses.
IpAddress After(const IpRange& range) {
  IpAddress next = range.first;
  int carry = range.bits == 0 ? 0 : 1 << (7 - (range.bits - 1) % 8);
  for (int byte = (range.bits - 1) / 8; byte >= 0; --byte) {
    carry += next.bytes.at(byte);
    next.bytes.at(byte) = carry & 0xff;
    carry >>= 8;
  }
  return next;
}

}  // namespace

IpRange Unwrap(const IpRange& range) {
  for (const IpRange& wrapper : Wrappers()) {
    if (wrapper.Contains(range)) {
      return {IpAddress::FromV4(&range.first.bytes[wrapper.bits / 8]), std::min(96 + range.bits - wrapper.bits, 128)};
    }
  }
  return range;
}

IpAddress Unwrap(const IpAddress& address) { return Unwrap(IpRange{address, 128}).first; }

Reach ReachOf(const IpAddress& address) {
  const IpRange single{Unwrap(address), 128};
  if (AnyOverlaps(Local(), single)) return Reach::kLocal;
  return AnyOverlaps(Private(single.first.is_v4()), single) ? Reach::kPrivate : Reach::kPublic;
}

bool IsPlainLinkLocal(const IpAddress& address) {
  static const Ranges kLinkLocal = ParseAll({"169.254.0.0/16"});
  // Most clouds, then Amazon's containers, Tencent and Scaleway.
  static const Ranges kMetadata =
      ParseAll({"169.254.169.0/24", "169.254.170.0/24", "169.254.0.0/24", "169.254.42.42/32"});
  return AnyOverlaps(kLinkLocal, {address, 128}) && !AnyOverlaps(kMetadata, {address, 128});
}

bool TouchesLocal(const IpRange& range) {
  const IpRange plain = Unwrap(range);
  return AnyOverlaps(Local(), plain) || AnyOverlaps(Wrappers(), plain);
}

bool IsBroad(const IpRange& range) {
  const IpRange plain = Unwrap(range);
  const int widest_allowed = plain.first.is_v4() ? 96 + 16 : 48;
  return std::ranges::any_of(Private(plain.first.is_v4()), [&](const IpRange& each) {
    return each.Overlaps(plain) && std::max(each.bits, plain.bits) < widest_allowed;
  });
}

std::vector<IpAddress> EdgesOf(const std::vector<IpRange>& ranges) {
  static const Ranges kMapped = ParseAll({"0.0.0.0/0"});
  std::vector<IpAddress> edges;
  for (const Ranges* list : {&ranges, &kMapped, &Wrappers(), &Local(), &Private(true), &Private(false)}) {
    for (const IpRange& range : *list) edges.insert(edges.end(), {range.first, After(range)});
  }
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

}  // namespace proofbox::policy
