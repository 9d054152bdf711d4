#include "guard/inbound.h"

#include "guard/network_test.h"
#include "lib/io/local_socket.h"
#include "lib/io/splice.h"
#include "lib/net/shared_key_tls.h"
#include "lib/wire/inbound.h"
#include "lib/wire/keys.h"
#include "lib/wire/runner_messages.h"

namespace proofbox::guard {
namespace {

constexpr Duration kTimeForTarget = 20s, kTimeToDial = 5s;
constexpr std::size_t kMostInboundConnections = 512;

void Refuse(io::Stream& gateway, std::string_view why) {
  gateway.Write(Cat(why, "\n"));
  gateway.Finish();
}

}  // namespace

void Inbound::Serve(const io::StreamPtr& gateway) {
  gateway->CloseAfter(kTimeForTarget);
  gateway->Write(Cat(wire::kInboundGreeting, wire::KeyIdOf(key_), "\n"));
  const auto on_target = [this, gateway](const Result<std::string>& target) {
    target ? Connect(gateway, *target) : gateway->Close();
  };
  net::AcceptWithKey(
      gateway, [this](const std::string& /*name*/) { return key_; },
      [gateway, on_target](const auto& secured) {
        secured ? gateway->ReadUntil("\n", wire::kLongestInboundLine, on_target) : gateway->Close();
      });
}

void Inbound::Connect(const io::StreamPtr& gateway, const std::string& target) {
  if (serve_other_ && serve_other_(gateway, target)) return;
  ++connections_ever_;
  std::erase_if(waiting_, [](const auto& each) { return each.first->closed(); });
  auto share = quota_.Take("connections", kMostInboundConnections);
  if (!share) return Refuse(*gateway, Cat("it has ", kMostInboundConnections, " open connections, which is its limit"));
  gateway->Hold(std::move(share));
  is_waiting_ ? void(waiting_.emplace_back(gateway, target)) : Dial(gateway, target);
}

void Inbound::SetWaiting(bool waiting) {
  is_waiting_ = waiting;
  if (waiting) return;
  for (const auto& [gateway, target] : std::exchange(waiting_, {})) Dial(gateway, target);
}

void Inbound::Dial(const io::StreamPtr& gateway, const std::string& target) {
  if (target == wire::kRunnerTarget) return Join(gateway, io::DialLocally(loop_, wire::runner::kSocketName));

  const bool is_outer = target.starts_with(wire::kOuterPortPrefix);
  const std::uint64_t number = ParseUnsigned(target.substr(is_outer ? wire::kOuterPortPrefix.size() : 0)).value_or(0);
  const auto port = static_cast<std::uint16_t>(number);
  // The relay's port would lend the caller this Sandbox's egress and credentials.
  if (port == 0 || port != number || wire::IsGuardPort(port)) return Refuse(*gateway, "it is not the workload's");
  if (is_outer) {
    const std::vector<IpAddress> own = RoutableAddresses();
    if (own.empty()) return Refuse(*gateway, "the pod has no address");
    return io::Dial(loop_, {own[0], port}, kTimeToDial, std::bind_front(&Inbound::Join, this, gateway));
  }
  io::Dial(loop_, {IpAddress::Loopback(), port}, kTimeToDial, [this, gateway, port](const Result<io::StreamPtr>& v4) {
    if (v4) return Join(gateway, v4);
    // A server that was told `localhost` may listen on ::1 alone.
    io::Dial(loop_, {IpAddress::Parse("::1").value_or(IpAddress::Loopback()), port}, kTimeToDial,
             [this, gateway, v4](const Result<io::StreamPtr>& v6) { Join(gateway, v6 ? v6 : v4); });
  });
}

void Inbound::Join(const io::StreamPtr& gateway, const Result<io::StreamPtr>& inside) {
  if (!open_) return Refuse(*gateway, "the sandbox is cut off until it passes its tests");
  if (!inside) return Refuse(*gateway, inside.error());
  gateway->CancelDeadline();
  gateway->Write(Cat(wire::kInboundAccepted, "\n"));
  // Both directions share one place among the few connections whose buffers may grow.
  const auto large = std::make_shared<io::QuotaShare>();
  for (const io::StreamPtr& side : {gateway, *inside}) {
    side->AskBeforeGrowing([this, large] {
      if (!*large) *large = quota_.Take("large", io::kLargeTransfersPerPod);
      return *large != nullptr;
    });
  }
  io::Splice(gateway, *inside,
             [this, large, slot = relayed_.insert(relayed_.end(), gateway)](const io::Stream*, const std::string&) {
               relayed_.erase(slot);
             });
}

void Inbound::CutOff() {
  open_ = false;
  for (const auto& each : std::vector(relayed_.begin(), relayed_.end())) {
    if (const io::StreamPtr gateway = each.lock()) gateway->Close();
  }
}

}  // namespace proofbox::guard
