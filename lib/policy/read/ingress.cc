#include "lib/policy/read/ingress.h"

#include <algorithm>

#include "lib/api/gateway.h"
#include "lib/policy/match/addresses.h"
#include "lib/policy/read/values.h"

namespace proofbox::policy {
namespace {

std::optional<IpRange> ReadExactRange(const Field& field) {
  const std::string text = field.Text();
  const auto range = IpRange::Parse(text);
  if (range && range->first == IpAddress::Parse(text.substr(0, text.find('/'))) &&
      range->first.is_v4() == (text.find(':') == std::string::npos)) {
    return range;
  }
  field.Reject(rule::kInvalidValue, Quote(text), " is not a CIDR as NetworkPolicy takes it. Write it like ",
               Quote(range ? range->ToString() : "10.20.0.0/24"), ".");
  return std::nullopt;
}

void ReadBlock(const Field& block, std::vector<IpRange>& into) {
  const auto range = ReadExactRange(block["cidr"]);
  if (range) into.push_back(*range);
  for (const Field& item : block["except"].Items()) {
    const auto hole = ReadExactRange(item);
    if (range && hole && (!range->Contains(*hole) || hole->bits == range->bits)) {
      item.Reject(rule::kInvalidValue, "must lie inside cidr, and be smaller.");
    }
  }
}

// Exceptions do not count: a rule for everyone but a few is still open.
bool CoverAFamily(const std::vector<IpRange>& ranges) {
  const std::vector<IpAddress> edges = EdgesOf(ranges);
  return std::ranges::any_of(std::array{"0.0.0.0/0", "2000::/3"}, [&](const char* text) {
    const IpRange family = IpRange::Parse(text).value();
    return std::ranges::all_of(edges, [&](const IpAddress& edge) {
      const auto holds = [&edge](const IpRange& range) { return range.Contains(edge); };
      return !family.Contains(edge) || std::ranges::any_of(ranges, holds);
    });
  });
}

void ReadPeer(const Field& peer, IngressRule& into, std::vector<IpRange>& ranges) {
  const Field block = peer["ipBlock"];
  const Field namespaces = peer["namespaceSelector"];
  if (block.present() == (namespaces.present() || peer["podSelector"].present())) {
    return peer.Reject(rule::kInvalidValue, "needs either ipBlock, or podSelector, namespaceSelector or both.");
  }
  into.peers.push_back(Dump(peer.value()));
  if (block.present() || namespaces.present()) into.foreign_peers.push_back(peer.path());
  if (block.present()) return ReadBlock(block, ranges);
  ReadSelector(peer["podSelector"]);
  // Any new namespace has this label and no other.
  if (namespaces.present() && ReadSelector(namespaces).Matches({{kNamespaceNameLabel, "?"}})) {
    namespaces.Reject(rule::kOpenIngress, "this lets in every namespace that it does not exclude. Match a label.");
  }
}

PortRange ReadPortRange(const Field& field) {
  PortRange range{.field = field.path(), .name = field["port"].Text()};
  range.protocol = field["protocol"].present() ? field["protocol"].Text() : "TCP";
  const Field end = field["endPort"];
  if (field["port"].Integer()) {
    const auto first = ReadPort(field["port"]);
    const auto last = end.present() ? ReadPort(end) : first;
    if (!first) field["port"].Reject(rule::kInvalidValue, first.error());
    if (first && (!last || *last < *first)) end.Reject(rule::kInvalidValue, "must be from port to 65535.");
    range.first = first.value_or(1);
    range.last = last.value_or(range.first);
  } else if (end.present()) {
    end.Reject(rule::kInvalidValue, "needs a port that is a number.");
  } else if (field["port"].present() && (!IsName(range.name, "-", 15) || Lowercase(range.name) != range.name ||
                                         range.name.find("--") != std::string::npos ||
                                         range.name.find_first_not_of("0123456789-") == std::string::npos)) {
    field["port"].Reject(rule::kInvalidValue, Quote(range.name),
                         " is not a port's name. Write a number without quotes.");
  }
  if (range.name.empty() && range.first == 1 && range.last == UINT16_MAX) {
    field.Reject(rule::kOpenIngress, "this opens every port. Name the port that the workload serves.");
  }
  return range;
}

}  // namespace

bool PortRange::Contains(const PortRange& other) const {
  return protocol.empty() ||
         (protocol == other.protocol && name == other.name && first <= other.first && other.last <= last);
}

std::string PortRange::ToString() const {
  if (protocol.empty()) return "any port";
  return Cat(protocol, " port ", !name.empty() ? name : first == last ? Cat(first) : Cat(first, "-", last));
}

std::vector<IngressRule> ReadIngress(const Field& list) {
  std::vector<IngressRule> rules;
  for (const Field& field : list.Items()) {
    IngressRule& read = rules.emplace_back();
    std::vector<IpRange> ranges;
    for (const Field& peer : field["from"].Items()) ReadPeer(peer, read, ranges);
    for (const Field& port : field["ports"].Items()) read.ports.push_back(ReadPortRange(port));
    if (field["from"].Items().empty()) {
      read.peers.emplace_back("anywhere");
      read.foreign_peers.push_back(field["from"].path());
      field["from"].Reject(rule::kOpenIngress, "with no peers, anyone can connect. Name the pods that may.");
    } else if (!ranges.empty() && CoverAFamily(ranges)) {
      field["from"].Reject(rule::kOpenIngress, "this lets in every address. Name the range that may connect.");
    }
    if (read.ports.empty()) {
      read.ports.push_back({field["ports"].path()});
      field["ports"].Reject(rule::kOpenIngress, "with no ports, all are open. Name the port that the workload serves.");
    }
  }
  return rules;
}

void ReadPublicPorts(const Field& list, std::vector<IngressRule>& rules) {
  for (const Field& item : list.Items()) {
    const auto port = ReadPort(item);
    if (!port || *port == kCommandsPort) {
      item.Reject(rule::kInvalidValue,
                  port ? "is the gateway's name for commands, which always need a token." : port.error());
      continue;
    }
    rules.push_back({.ports = {{item.path(), "", *port, *port, "TCP"}},
                     .peers = {"anyone who reaches the gateway"},
                     .foreign_peers = {item.path()}});
    item.Reject(rule::kOpenIngress, "anyone who reaches the gateway can connect, with no token. Use a preview link.");
  }
}

}  // namespace proofbox::policy
