#pragma once

#include <list>

#include "gateway/http/call.h"
#include "gateway/http/crowd.h"
#include "gateway/metrics.h"
#include "lib/net/tls.h"

namespace proofbox::gateway {

// Serves HTTP/1.1 and HTTP/2 over TLS, and makes a Call of each request. Until a call is charged to a party it is
// keyless, and so is a connection until one of its calls is. Those have a small budget of their own, which they share
// by their addresses. It must last as long as the loop runs.
class Server {
 public:
  Server(io::Loop& loop, Budgets& budgets, Metrics& metrics, Call::Handler handler);
  ~Server();

  // For new connections. Until the first, they are dropped.
  Result<> UseCertificate(const net::Certificate& certificate);
  bool has_certificate() const { return static_cast<bool>(tls_); }

  void Accept(const io::StreamPtr& client);

  std::size_t open_calls() const { return calls_.size(); }

  // Closes each connection as soon as it is idle, and calls back once no call is left.
  void Drain(io::Callback done);

 private:
  class Connection;

  struct KeylessCall;

  void Sweep();

  io::Loop& loop_;
  Budgets& budgets_;
  Metrics& metrics_;
  const Call::Handler handler_;
  net::TlsServer tls_;
  Crowd<Connection> keyless_connections_, connections_;
  Crowd<KeylessCall> keyless_calls_;
  std::list<std::shared_ptr<Call>> calls_;
  io::Callback on_drained_;
  Instant draining_since_;
  io::Timer sweep_;
};

}  // namespace proofbox::gateway
