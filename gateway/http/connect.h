#pragma once

#include "gateway/http/call.h"

// The Connect protocol with JSON, in which the SDKs ask for commands and files.
namespace proofbox::gateway {

// One message of a stream: a byte of flags, a big-endian length, and JSON.
std::string Envelope(std::string_view json, bool ends_stream = false);
// Takes the first message off `bytes`. Gives nothing if it is not whole yet, and throws a Refusal if it cannot be read.
std::optional<std::string_view> TakeEnvelope(std::string_view& bytes);

// Gives the call's errors the protocol's form. Throws a Refusal if the request's encoding is not served.
void UseConnect(Call& call, bool streaming);

// The client's deadline, or zero.
Duration TimeoutOf(const Call& call);

// A call that streams messages one way or the other.
class ConnectStream {
 public:
  ConnectStream(io::Loop& loop, Call& call) : call_(call), keepalive_(loop) {}

  // Null at the end.
  Task<Json> Read();
  Task<> Send(std::string json);
  // Sends this whenever the stream has been quiet for as long as the client asks.
  void KeepAliveWith(std::string json);
  void Finish();

 private:
  void Write(std::string_view json);

  Call& call_;
  std::string received_;
  std::size_t taken_ = 0, held_ = 0;  // of those bytes
  std::string keepalive_message_;
  io::Timer keepalive_;
};

}  // namespace proofbox::gateway
