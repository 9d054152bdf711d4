#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <system_error>

#include "lib/io/stream.h"

// Each socket here closes, and stops calling back, when its pointer is dropped. Port 0 picks a free port.
namespace proofbox::io {

class Listener {
 public:
  virtual ~Listener() = default;
  virtual std::uint16_t port() const = 0;
};
using ListenerPtr = std::shared_ptr<Listener>;

Result<ListenerPtr> Listen(Loop& loop, const Endpoint& local, std::function<void(StreamPtr)> on_stream);

// Drops a connection whose address has too many already. A stream stops counting when it is told to Hold another share.
Result<ListenerPtr> ListenFairly(Loop& loop, const Endpoint& local, std::function<void(StreamPtr)> on_stream);

// One whose clients are each served in a moment, so that its owner can put them ahead of the loop's other work.
class BriefListener : public Listener {
 public:
  // Serves a turn's worth of what has already come, without waiting.
  virtual void CatchUp() = 0;

  // Grows whenever more has come than it could take, so that a client may be lost or still unread.
  virtual std::uint64_t Overruns() = 0;
};
using BriefListenerPtr = std::shared_ptr<BriefListener>;

class DatagramSocket : public BriefListener {
 public:
  // An error means that it did not leave this machine. Like any datagram, it may still be lost without notice.
  virtual std::error_code Send(std::string_view data, const Endpoint& to) = 0;
};
using DatagramSocketPtr = std::shared_ptr<DatagramSocket>;
using DatagramHandler = std::function<void(DatagramSocket& socket, std::string_view data, const Endpoint& from)>;

// With `share_port`, another socket may bind the same port on every address.
Result<DatagramSocketPtr> ListenForDatagrams(Loop& loop, const Endpoint& local, DatagramHandler on_datagram,
                                             bool share_port = false);

}  // namespace proofbox::io
