#include "guard/egress/name_server.h"

#include "lib/base/log.h"

namespace proofbox::guard {
namespace {

constexpr std::size_t kMostLookups = 48, kMostWaitingForName = 256;
constexpr Duration kRememberedFor = 1s;  // enough for a burst, and an edit of the policy still shows at once

}  // namespace

void NameServer::Serve(io::DatagramSocket& socket, std::string_view datagram, const Endpoint& from) {
  const auto query = ReadDnsQuery(datagram);
  if (!query) return;
  const Reply reply = [&socket, asked = *query, from](const Answer& answer) {
    socket.Send(WriteDnsReply(asked, answer.status, answer.address), from);
  };
  if (Since(recent_since_) > kRememberedFor) {
    recent_.clear();
    recent_since_ = SteadyTime();
  }
  const std::string& name = query->name;
  if (const auto known = recent_.find(name); known != recent_.end()) return reply(known->second);
  const auto begun = waiting_.find(name);
  if (begun == waiting_.end() ? waiting_.size() == kMostLookups : begun->second.size() == kMostWaitingForName)
    return reply({DnsStatus::kServerFailure});
  if (begun != waiting_.end()) return begun->second.push_back(reply);
  waiting_[name].push_back(reply);
  relay_.LookUp(name, [this, name](const Result<Relay::Ports>& ports) {
    const Answer answer = AnswerFor(name, ports);
    if (answer.status != DnsStatus::kServerFailure) recent_[name] = answer;
    const auto waiting = waiting_.extract(name);
    for (const Reply& each : waiting.mapped()) each(answer);
  });
}

NameServer::Answer NameServer::AnswerFor(const std::string& name, const Result<Relay::Ports>& ports) {
  if (ports && ports->empty()) return {DnsStatus::kNoSuchName};
  const auto address = ports.and_then([&](const Relay::Ports& allowed) { return stand_ins_.Open(name, allowed); });
  if (address) return {DnsStatus::kNoError, *address};
  if (std::exchange(last_logged_error_, address.error()) != address.error())
    log::Warning("cannot answer a lookup", {{"name", name}, {"error", address.error()}});
  return {DnsStatus::kServerFailure};
}

}  // namespace proofbox::guard
