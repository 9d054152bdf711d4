#include "supervisor/proxy/upstreams.h"

#include <map>

#include "supervisor/proxy/resolver.h"

namespace proofbox::supervisor {
namespace {

constexpr std::size_t kMostRemembered = 1024;
constexpr Duration kRememberedFor = 2s;  // enough for a burst of connections, and shorter than any usual TTL
constexpr Duration kDialTimeout = 5s;

using Addresses = std::vector<IpAddress>;

class SystemUpstreams : public Upstreams {
 public:
  explicit SystemUpstreams(io::Loop& loop) : loop_(loop), resolver_(loop) {}

  void Resolve(const std::string& name, Resolved done) override {
    if (answers_.size() >= kMostRemembered || Since(answers_since_) > kRememberedFor) {
      answers_.clear();
      answers_since_ = SteadyTime();
    }
    if (const auto known = answers_.find(name); known != answers_.end()) return done(known->second);
    std::vector<Resolved>& waiting = waiting_[name];
    waiting.push_back(std::move(done));
    if (waiting.size() > 1) return;
    resolver_.Resolve(name, [this, name](const Result<Addresses>& addresses) { Answer(name, addresses); });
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
  Resolver resolver_;
};

}  // namespace

std::unique_ptr<Upstreams> MakeSystemUpstreams(io::Loop& loop) { return std::make_unique<SystemUpstreams>(loop); }

}  // namespace proofbox::supervisor
