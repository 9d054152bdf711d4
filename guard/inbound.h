#pragma once

#include <list>

#include "lib/io/quota.h"
#include "lib/io/traffic.h"

namespace proofbox::guard {

// Relays the gateway's connections to the runner, or to a port of the pod's loopback; see lib/wire/inbound.h. It takes
// only so many, so that the guard always has descriptors and memory for its tests. It starts closed, and must last as
// long as the loop runs.
class Inbound {
 public:
  // `serve_other` gets each target first, and gives whether it has taken the connection.
  using ServeOther = std::function<bool(const io::StreamPtr& caller, const std::string& target)>;
  Inbound(io::Loop& loop, std::string key, ServeOther serve_other = {})
      : loop_(loop), key_(std::move(key)), serve_other_(std::move(serve_other)) {}

  void Serve(const io::StreamPtr& gateway);

  void Open() { open_ = true; }
  // While the workload is starting, callers wait for it.
  void SetWaiting(bool waiting);
  // Ends every connection, and refuses new ones until it is opened again.
  void CutOff();
  std::uint64_t MeasureTraffic() const { return io::MeasureTraffic(relayed_, connections_ever_); }

 private:
  void Connect(const io::StreamPtr& gateway, const std::string& target);
  void Dial(const io::StreamPtr& gateway, const std::string& target);
  void Join(const io::StreamPtr& gateway, const Result<io::StreamPtr>& inside);

  io::Loop& loop_;
  const std::string key_;
  const ServeOther serve_other_;
  bool open_ = false, is_waiting_ = false;
  std::vector<std::pair<io::StreamPtr, std::string>> waiting_;  // with their targets
  std::uint64_t connections_ever_ = 0;
  std::list<std::weak_ptr<io::Stream>> relayed_;
  io::Quota quota_;
};

}  // namespace proofbox::guard
