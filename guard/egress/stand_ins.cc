#include "guard/egress/stand_ins.h"

#include <algorithm>
#include <array>
#include <span>

#include "lib/base/crypto.h"
#include "lib/io/quota.h"

namespace proofbox::guard {
namespace {

constexpr std::size_t kMostListeners = 1024, kMostPortsOfName = 128;

}  // namespace

// From the name alone, so that an address which a client has kept means the same after the guard has restarted.
IpAddress StandIns::FreeAddressFor(const std::string& name) const {
  for (int attempt = 0;; ++attempt) {
    const auto number = std::stoul(Digest({name, Cat(attempt)}).substr(0, 8), nullptr, 16);
    const std::array<std::uint8_t, 4> bytes = {127, static_cast<std::uint8_t>(129 + (number >> 16) % 126),
                                               static_cast<std::uint8_t>(number >> 8),
                                               static_cast<std::uint8_t>(1 + (number & 0xff) % 254)};
    const IpAddress address = IpAddress::FromV4(bytes.data());
    if (std::ranges::none_of(by_name_, [&address](const auto& each) { return each.second.address == address; }))
      return address;
  }
}

void StandIns::MakeRoom(std::size_t listeners) {
  for (const auto& [name, stand_in] : by_name_) listeners += stand_in.listeners.size();
  while (listeners > kMostListeners) {
    const auto oldest = std::ranges::min_element(by_name_, {}, [](const auto& each) { return each.second.used; });
    listeners -= oldest->second.listeners.size();
    by_name_.erase(oldest);
  }
}

Result<IpAddress> StandIns::Open(const std::string& name, const std::vector<std::uint16_t>& ports) {
  const auto wanted = std::span(ports).first(std::min(ports.size(), kMostPortsOfName));
  auto known = by_name_.extract(name);
  StandIn stand_in = known ? std::move(known.mapped()) : StandIn{FreeAddressFor(name)};
  std::erase_if(stand_in.listeners,
                [&wanted](const auto& each) { return std::ranges::count(wanted, each.first) == 0; });
  MakeRoom(wanted.size());
  std::string why = "the guard is out of descriptors";
  for (const std::uint16_t port : wanted) {
    if (stand_in.listeners.contains(port) || io::DescriptorsAreShort()) continue;
    const auto listener = io::Listen(loop_, {stand_in.address, port}, [this, name, port](const io::StreamPtr& client) {
      by_name_.at(name).used = SteadyTime();
      serve_(client, Cat(name, ":", port));
    });
    listener ? void(stand_in.listeners[port] = *listener) : void(why = listener.error());
  }
  if (stand_in.listeners.empty()) return Fail(why);
  stand_in.used = SteadyTime();
  if (lease_ && by_name_.empty()) Sweep(*lease_);
  return by_name_.emplace(name, std::move(stand_in)).first->second.address;
}

void StandIns::Sweep(Duration lease) {
  sweep_.Start(lease / 10, [this, lease] {
    std::erase_if(by_name_, [lease](const auto& each) { return Since(each.second.used) > lease; });
    if (!by_name_.empty()) Sweep(lease);
  });
}

}  // namespace proofbox::guard
