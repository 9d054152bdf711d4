#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>

#include "lib/base/clock.h"
#include "lib/base/result.h"
#include "lib/net/certificate.h"

// A TLS client for threads that can wait, and so need no hand-off to a loop. The program must ignore SIGPIPE.
namespace proofbox::net {

// Whom a client trusts, and who it is. Copies share it.
class TlsClient {
 public:
  // With no `roots_pem` it trusts the system's roots, and else those alone. `own` may be empty.
  static Result<TlsClient> Make(const std::string& roots_pem, const Certificate& own);

 private:
  friend class TlsConnection;
  struct Context;
  std::shared_ptr<const Context> context_;
};

// Each call fails after `patience` of silence, or as soon as `stop` is asked for. A failure is final.
class TlsConnection {
 public:
  static Result<TlsConnection> Dial(const TlsClient& client, const std::string& host, std::uint16_t port,
                                    Duration patience, const std::stop_token& stop);
  TlsConnection(TlsConnection&&) noexcept;
  TlsConnection& operator=(TlsConnection&&) noexcept;
  ~TlsConnection();

  Result<> Write(std::string_view data, const std::stop_token& stop);

  // What comes next, never empty. It is valid until this thread reads again, from any connection.
  Result<std::string_view> Read(const std::stop_token& stop);

  // Why a call failed. After a clean end, nothing that the peer sent was cut off.
  bool timed_out() const;
  bool ended_cleanly() const;

 private:
  struct State;
  explicit TlsConnection(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace proofbox::net
