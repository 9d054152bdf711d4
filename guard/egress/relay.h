#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/io/quota.h"
#include "lib/io/traffic.h"
#include "lib/wire/guard_messages.h"
#include "lib/wire/refusal.h"

namespace proofbox::guard {

// Passes the workload's connections to the supervisor behind the pod's preamble, so that clients need no proxy
// credentials. It takes only so many, so that the guard always has descriptors and memory for its tests.
// It starts closed, and must last as long as the loop runs.
class Relay {
 public:
  Relay(io::Loop& loop, const Endpoint& proxy, std::string pod, std::string key)
      : loop_(loop), proxy_(proxy), pod_(std::move(pod)), key_(std::move(key)) {
    RequireSequence(0);
  }

  // The client speaks to the supervisor as to a proxy. With a `target`, which is HOST:PORT, the relay asks for that
  // connection on its behalf, and resets the client if it is refused.
  void Serve(const io::StreamPtr& client, const std::string& target = "");

  // Asks on which ports the policy allows this name: none, if it does not.
  using Ports = std::vector<std::uint16_t>;
  void LookUp(const std::string& name, const std::function<void(const Result<Ports>&)>& done);

  void SetLimit(std::size_t connections) { limit_ = connections; }
  // From now on, only a supervisor that has this assignment of the pod's, or a later one, serves a new connection.
  void RequireSequence(std::int64_t sequence);
  void CloseConnections();
  void Open() { refusal_.reset(); }

  // Ends every connection, and refuses new ones until it is opened again.
  void CutOff(const std::string& why);
  std::uint64_t MeasureTraffic() const { return io::MeasureTraffic(clients_, connections_ever_); }

 private:
  using Opened = std::function<void(const tl::expected<io::StreamPtr, wire::Refusal>&)>;

  void DialSupervisor(const Opened& done, int tries = 4);
  void Forward(const io::StreamPtr& client, const std::string& target);
  void Join(const io::StreamPtr& client, const io::StreamPtr& supervisor);

  io::Loop& loop_;
  const Endpoint proxy_;
  const std::string pod_, key_;
  std::string preamble_;
  int closings_ = 0;
  std::uint64_t connections_ever_ = 0;
  std::optional<wire::Refusal> refusal_ = wire::Refusal{wire::kUnavailable, "the sandbox is being verified again"};
  std::list<std::weak_ptr<io::Stream>> clients_;
  io::Quota quota_;
  std::size_t limit_ = wire::Instructions().relay_limit;
};

}  // namespace proofbox::guard
