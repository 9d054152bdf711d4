#pragma once

#include "lib/io/stream.h"
#include "lib/wire/runner_messages.h"

namespace proofbox::wire::runner {

// Either end of a connection to a runner. It reads only when it is asked to, so a slow reader slows the writer.
// A pending read keeps it alive.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  explicit Channel(io::StreamPtr stream, std::size_t largest_payload = kLargestPayload)
      : stream_(std::move(stream)), largest_payload_(largest_payload) {}

  // Gives the next message. The peer's end is an error too.
  void Read(std::function<void(Result<Message>)> done);
  void Send(const Message& message) { stream_->Write(EncodeFrame(message)); }
  io::Stream& stream() const { return *stream_; }

 private:
  const io::StreamPtr stream_;
  const std::size_t largest_payload_;
  std::string received_;
  std::size_t taken_ = 0;  // of those bytes
};
using ChannelPtr = std::shared_ptr<Channel>;

}  // namespace proofbox::wire::runner
