#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "lib/base/ip.h"
#include "lib/base/result.h"
#include "lib/io/loop.h"

namespace proofbox::io {

// A TCP connection. A pending read or write keeps it alive; with none, the last owner closes it.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  struct Socket;
  Stream(Loop& loop, std::unique_ptr<Socket> connected);
  ~Stream();

  // Gives what precedes the delimiter, and keeps what follows for the next read. One read at a time.
  void ReadUntil(std::string delimiter, std::size_t limit, std::function<void(Result<std::string>)> done);

  // Gives whatever comes next, valid during the call; empty means that the peer has finished sending.
  void ReadSome(std::function<void(Result<std::string_view>)> done);

  // Sends in order, buffering what the socket does not take. A failure closes the stream.
  void Write(std::string_view data);
  std::size_t unsent() const { return unsent_.size(); }

  // Calls back, at once if it can, when everything is sent or the stream is closed. One at a time.
  void WhenSent(Callback callback);

  void ShutdownSend();

  // Sends what is left and waits briefly for the peer's end, since closing with unread data resets the reply.
  void Finish();

  // Pending reads then fail with `why`.
  void Close(std::string_view why = "the connection was closed");

  bool closed() const { return !closed_because_.empty(); }

  void CloseAfter(Duration deadline);
  void CancelDeadline() { deadline_.Cancel(); }

  const Endpoint& peer() const { return peer_; }

  // For a protocol library that takes the connection over.
  std::unique_ptr<Socket> Release();

 private:
  std::size_t SendNow(std::string_view data);
  void SendRest();
  void DiscardToEnd();

  Loop& loop_;
  std::unique_ptr<Socket> socket_;
  Endpoint peer_;
  Timer deadline_;
  std::string unread_;
  std::string unsent_;
  std::string closed_because_;
  Callback when_sent_;
};

using StreamPtr = std::shared_ptr<Stream>;

void Dial(Loop& loop, const Endpoint& remote, Duration timeout, std::function<void(Result<StreamPtr>)> done);

}  // namespace proofbox::io
