#include "supervisor/proxy.h"

#include <deque>

#include "lib/base/log.h"
#include "lib/io/splice.h"
#include "lib/net/request_head.h"
#include "lib/policy/match/addresses.h"
#include "lib/wire/keys.h"

namespace proofbox::supervisor {
namespace {

constexpr std::size_t kLongestPreamble = 512;
constexpr std::size_t kLongestHead = 16384;
constexpr std::size_t kMostAddressesTried = 4;
constexpr Duration kTimeToAsk = 30s;

const policy::Rule* RuleFor(const policy::Policy& policy, const policy::Target& target, const IpAddress& address) {
  const policy::Scope scope = policy.egress.For(target).At(address);
  return scope.inspected ? nullptr : scope.Connection().allowed_by;
}

}  // namespace

struct Proxy::Tunnel {
  io::StreamPtr client, upstream;
  std::string pod;
  std::string request;  // for the log and for refusals, so never with a path or a query
  policy::Target target;
  std::deque<IpAddress> addresses;  // checked, and the first is the one in use
};

void Proxy::SetPolicy(policy::Policy policy) {
  policy_ = std::move(policy);
  for (const TunnelPtr& tunnel : open_) {
    if (RuleFor(policy_, tunnel->target, tunnel->addresses.front()) != nullptr) continue;
    tunnel->client->Close();
    tunnel->upstream->Close();
  }
}

std::shared_ptr<void> Proxy::CutOff(const std::string& pod) {
  for (const TunnelPtr& tunnel : open_) {
    if (tunnel->pod != pod) continue;
    tunnel->client->Close();
    tunnel->upstream->Close();
  }
  return {this, [this, entry = cut_off_.insert(pod)](void*) { cut_off_.erase(entry); }};
}

bool Proxy::RefuseIfCutOff(const Tunnel& tunnel) const {
  const bool cut_off = cut_off_.contains(tunnel.pod);
  if (cut_off) Refuse(tunnel, wire::kDenied, "the sandbox is cut off, because its containment was breached");
  return cut_off;
}

void Proxy::Serve(io::StreamPtr client) {
  const auto tunnel = std::make_shared<Tunnel>(Tunnel{.client = std::move(client)});
  tunnel->client->CloseAfter(kTimeToAsk);
  tunnel->client->ReadUntil("\n", kLongestPreamble, [this, tunnel](const Result<std::string>& preamble) {
    if (!preamble) return;
    const auto pod = wire::AuthenticateRelay(policy_key_, *preamble);
    if (!pod) return Refuse(*tunnel, wire::kDenied, "the connection does not come from one of this policy's sandboxes");
    tunnel->pod = *pod;
    ReadRequest(tunnel);
  });
}

void Proxy::ReadRequest(const TunnelPtr& tunnel) {
  tunnel->client->ReadUntil("\r\n\r\n", kLongestHead, [this, tunnel](const Result<std::string>& head) {
    if (!head) return Refuse(*tunnel, wire::kBadRequest, "cannot read the request: " + head.error());
    tunnel->client->CancelDeadline();
    Route(tunnel, *head);
  });
}

void Proxy::Route(const TunnelPtr& tunnel, const std::string& head) {
  if (RefuseIfCutOff(*tunnel)) return;
  const auto request = net::ParseRequestHead(head);
  if (!request) return Refuse(*tunnel, wire::kBadRequest, request.error());
  if (request->method != "CONNECT") {
    return Refuse(*tunnel, wire::kNotATunnel, "this version of Proofbox opens only CONNECT tunnels. Use an https URL.");
  }
  const auto target = policy::Target::Parse(request->target);
  if (!target) return Refuse(*tunnel, wire::kBadRequest, target.error());
  tunnel->target = *target;
  tunnel->request = "CONNECT " + target->ToString();
  // A lookup carries data too, so a name that is not allowed never reaches the resolver.
  const policy::Scope scope = policy_.egress.For(*target);
  if (!scope.Connection()) return RefuseByPolicy(*tunnel);
  if (scope.inspected)
    return Refuse(*tunnel, wire::kNotATunnel,
                  "this version of Proofbox cannot check the http rules of this host, so it stays closed");
  if (target->host.address) return ChooseAddresses(tunnel, {*target->host.address});
  upstreams_.Resolve(target->host.text, [this, tunnel](const Result<std::vector<IpAddress>>& resolved) {
    if (resolved && !resolved->empty()) return ChooseAddresses(tunnel, *resolved);
    Refuse(*tunnel, wire::kLookupFailed,
           Cat("cannot resolve ", tunnel->target.host.text, ": ", resolved ? "it has no address" : resolved.error()));
  });
}

void Proxy::ChooseAddresses(const TunnelPtr& tunnel, const std::vector<IpAddress>& resolved) {
  for (const IpAddress& address : resolved) {
    if (tunnel->addresses.size() < kMostAddressesTried && RuleFor(policy_, tunnel->target, address) != nullptr) {
      tunnel->addresses.push_back(address);
    }
  }
  if (!tunnel->addresses.empty()) return DialNext(tunnel);
  if (!policy_.egress.For(tunnel->target).Connection()) return RefuseByPolicy(*tunnel);
  Refuse(*tunnel, wire::kAddressDenied,
         Cat(tunnel->target.host.text, " is at ", resolved.front().ToString(),
             policy::ReachOf(resolved.front()) == policy::Reach::kLocal
                 ? ", a local address that no policy can allow"
                 : ", a private address that is not in the rule's allowedCIDRs"));
}

void Proxy::DialNext(const TunnelPtr& tunnel) {
  const Endpoint remote{tunnel->addresses.front(), tunnel->target.port};
  upstreams_.Dial(remote, [this, tunnel, remote](const Result<io::StreamPtr>& upstream) {
    if (upstream) return Open(tunnel, *upstream);
    tunnel->addresses.pop_front();
    if (!tunnel->addresses.empty()) return DialNext(tunnel);
    Refuse(*tunnel, wire::kUpstreamUnreachable, Cat("cannot connect to ", remote.ToString(), ": ", upstream.error()));
  });
}

void Proxy::Open(const TunnelPtr& tunnel, const io::StreamPtr& upstream) {
  // Either may have changed while this was dialled.
  if (RefuseIfCutOff(*tunnel)) return;
  const policy::Rule* rule = RuleFor(policy_, tunnel->target, tunnel->addresses.front());
  if (rule == nullptr) return RefuseByPolicy(*tunnel);
  log::Info("allowed", {{"pod", tunnel->pod},
                        {"request", tunnel->request},
                        {"rule", rule->name},
                        {"address", tunnel->addresses.front().ToString()}});
  tunnel->upstream = upstream;
  open_.insert(tunnel);
  tunnel->client->Write("HTTP/1.1 200 Connection established\r\n\r\n");
  io::Splice(tunnel->client, upstream, [this, tunnel] { open_.erase(tunnel); });
}

void Proxy::RefuseByPolicy(const Tunnel& tunnel) const {
  Refuse(tunnel, wire::kDenied,
         Cat("no egress rule of SandboxPolicy ", policy_name_, " allows ", tunnel.target.ToString()));
}

void Proxy::Refuse(const Tunnel& tunnel, const wire::RefusalKind& kind, const std::string& why) const {
  log::Info("refused", {{"pod", tunnel.pod}, {"request", tunnel.request}, {"error", kind.error}, {"reason", why}});
  wire::Refuse(*tunnel.client, {kind, why, tunnel.request, tunnel.pod.empty() ? "" : policy_name_});
}

}  // namespace proofbox::supervisor
