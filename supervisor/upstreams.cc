#include "supervisor/upstreams.h"

#include "lib/io/asio.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace proofbox::supervisor {
namespace {

constexpr std::size_t kLookupThreads = 8;
constexpr Duration kDialTimeout = 5s;

Result<std::vector<IpAddress>> LookUp(io::Loop& loop, const std::string& name) {
  io::ErrorCode error;
  // The trailing dot keeps the pod's search domains from turning an allowed name into a Service's.
  const auto entries = io::Tcp::resolver(loop.context()).resolve(name + ".", "", error);
  if (error) return Fail(error.message());
  std::vector<IpAddress> addresses;
  for (const auto& entry : entries) addresses.push_back(io::FromAsio(entry.endpoint().address()));
  return addresses;
}

class SystemUpstreams : public Upstreams {
 public:
  explicit SystemUpstreams(io::Loop& loop) : loop_(loop) {}

  void Resolve(const std::string& name, Resolved done) override {
    io::asio::post(lookups_, [this, name, done = std::move(done)]() mutable {
      loop_.Post([done = std::move(done), addresses = LookUp(loop_, name)] { done(addresses); });
    });
  }

  void Dial(const Endpoint& remote, Connected done) override { io::Dial(loop_, remote, kDialTimeout, std::move(done)); }

 private:
  io::Loop& loop_;
  io::asio::thread_pool lookups_{kLookupThreads};
};

}  // namespace

std::unique_ptr<Upstreams> MakeSystemUpstreams(io::Loop& loop) { return std::make_unique<SystemUpstreams>(loop); }

}  // namespace proofbox::supervisor
