#pragma once

#include <memory>
#include <set>
#include <string>

#include "lib/policy/policy.h"
#include "lib/wire/refusal.h"
#include "supervisor/upstreams.h"

namespace proofbox::supervisor {

// Opens CONNECT tunnels for one policy's sandboxes. It must last as long as the loop runs.
class Proxy {
 public:
  Proxy(Upstreams& upstreams, std::string policy_name, std::string policy_key)
      : upstreams_(upstreams), policy_name_(std::move(policy_name)), policy_key_(std::move(policy_key)) {}

  // Closes the tunnels that the new policy does not allow.
  void SetPolicy(policy::Policy policy);

  // Closes the pod's tunnels, and refuses it new ones for as long as the result is held.
  std::shared_ptr<void> CutOff(const std::string& pod);

  void Serve(io::StreamPtr client);

 private:
  struct Tunnel;
  using TunnelPtr = std::shared_ptr<Tunnel>;

  void ReadRequest(const TunnelPtr& tunnel);
  void Route(const TunnelPtr& tunnel, const std::string& head);
  void ChooseAddresses(const TunnelPtr& tunnel, const std::vector<IpAddress>& resolved);
  void DialNext(const TunnelPtr& tunnel);
  void Open(const TunnelPtr& tunnel, const io::StreamPtr& upstream);
  bool RefuseIfCutOff(const Tunnel& tunnel) const;
  void Refuse(const Tunnel& tunnel, const wire::RefusalKind& kind, const std::string& why) const;
  void RefuseByPolicy(const Tunnel& tunnel) const;

  Upstreams& upstreams_;
  const std::string policy_name_;
  const std::string policy_key_;
  policy::Policy policy_;
  std::set<TunnelPtr> open_;
  std::multiset<std::string> cut_off_;
};

}  // namespace proofbox::supervisor
