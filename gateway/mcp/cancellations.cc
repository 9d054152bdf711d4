#include "gateway/mcp/cancellations.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "gateway/cluster/directory.h"
#include "lib/base/log.h"
#include "lib/io/stream.h"

namespace proofbox::gateway {
namespace {

constexpr Duration kTimeToTellReplica = 5s;

std::vector<IpAddress> AddressesOf(const std::string& host) {
  boost::asio::io_context unused;
  boost::system::error_code error;
  std::vector<IpAddress> addresses;
  for (const auto& each : boost::asio::ip::tcp::resolver(unused).resolve(host, "0", error)) {
    if (const auto address = IpAddress::Parse(each.endpoint().address().to_string())) addresses.push_back(*address);
  }
  if (error) log::Warning("cannot find the other replicas", {{"name", host}, {"error", error.message()}});
  return addresses;
}

}  // namespace

std::shared_ptr<void> Cancellations::Expect(const std::string& call, io::Callback cancel) {
  return {this, [this, entry = calls_.emplace(call, std::move(cancel))](void* /*same*/) { calls_.erase(entry); }};
}

bool Cancellations::CancelHere(const std::string& call) {
  const auto found = calls_.find(call);
  if (found == calls_.end()) return false;
  found->second();
  return true;
}

io::Task<> Cancellations::Cancel(std::string call) {
  if (CancelHere(call) || settings_.replicas.empty()) co_return;
  const std::function<std::vector<IpAddress>()> resolve = std::bind_front(AddressesOf, settings_.replicas);
  const std::vector<IpAddress> replicas = co_await resolver_.Run(OwnerPartOf(call), resolve);
  const std::string request = Cat("POST ", kPathOnHealthPort, call,
                                  " HTTP/1.1\r\nHost: gateway\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
  for (const IpAddress& replica : replicas) {
    io::Dial(loop_, {replica, settings_.health_port}, kTimeToTellReplica,
             [request](const Result<io::StreamPtr>& stream) {
               if (!stream) return log::Warning("cannot pass a cancellation on", {{"error", stream.error()}});
               (*stream)->CloseAfter(kTimeToTellReplica);
               (*stream)->Write(request);
               (*stream)->ReadSome([kept = *stream](const Result<std::string_view>& /*answer*/) { kept->Close(); });
             });
  }
}

}  // namespace proofbox::gateway
