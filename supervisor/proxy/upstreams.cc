#include "supervisor/proxy/upstreams.h"

#include "lib/io/asio.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <map>

namespace proofbox::supervisor {
namespace {

constexpr std::size_t kLookupThreads = 16;
constexpr std::size_t kMostRemembered = 1024;
constexpr Duration kRememberedFor = 2s;  // enough for a burst of connections, and shorter than any usual TTL
constexpr Duration kDialTimeout = 5s;

using Addresses = std::vector<IpAddress>;

Result<Addresses> LookUp(io::Loop& loop, const std::string& name) {
  io::ErrorCode error;
  // The trailing dot keeps the pod's search domains from turning an allowed name into a Service's.
  const auto entries = io::Tcp::resolver(loop.context()).resolve(name + ".", "", error);
  if (error) return Fail(error.message());
  Addresses addresses;
  for (const auto& entry : entries) addresses.push_back(io::FromAsio(entry.endpoint().address()));
  return addresses;
}

class SystemUpstreams : public Upstreams {
 public:
  explicit SystemUpstreams(io::Loop& loop) : loop_(loop) {}

  void Resolve(const std::string& name, Resolved done) override {
    if (answers_.size() >= kMostRemembered || Since(answers_since_) > kRememberedFor) {
      answers_.clear();
      answers_since_ = SteadyTime();
    }
    if (const auto known = answers_.find(name); known != answers_.end()) return done(known->second);
    std::vector<Resolved>& waiting = waiting_[name];
    waiting.push_back(std::move(done));
    if (waiting.size() > 1) return;
    if (!lookups_) lookups_ = std::make_unique<io::asio::thread_pool>(kLookupThreads);
    io::asio::post(*lookups_, [this, name] {
      loop_.Post([this, name, addresses = LookUp(loop_, name)] { Answer(name, addresses); });
    });
  }

  void Dial(const Endpoint& remote, Connected done) override { io::Dial(loop_, remote, kDialTimeout, std::move(done)); }

 private:
  void Answer(const std::string& name, const Result<Addresses>& addresses) {
    if (addresses) answers_[name] = *addresses;
    const auto waiting = waiting_.extract(name);
    for (const Resolved& done : waiting.mapped()) done(addresses);
  }

  io::Loop& loop_;
  std::map<std::string, Addresses> answers_;
  Instant answers_since_;
  std::map<std::string, std::vector<Resolved>> waiting_;
  std::unique_ptr<io::asio::thread_pool> lookups_;
};

}  // namespace

std::unique_ptr<Upstreams> MakeSystemUpstreams(io::Loop& loop) { return std::make_unique<SystemUpstreams>(loop); }

}  // namespace proofbox::supervisor
