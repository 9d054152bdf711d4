#pragma once

#include <stop_token>

#include "lib/wire/guard_client.h"

namespace proofbox::wire {

// A TLS connection for a thread that has nothing else to do. Each call fails after `silence` without progress, or once
// a stop is asked for.
class BlockingLink {
 public:
  BlockingLink(const std::stop_token& stop, Duration silence);

  Result<> Connect(const Endpoint& server, const std::string& key);
  // It ends once the guard has accepted the target.
  Result<> ConnectToGuard(const GuardAddress& guard, const std::string& target);

  Result<> Write(std::string_view bytes);
  Result<std::string> ReadLine(std::size_t limit);
  // At least one byte, valid until the next call.
  Result<std::string_view> Read(std::size_t most);

 private:
  Result<> Dial(const Endpoint& server);
  // Runs the loop until `start` has called back.
  void Await(const std::function<void(const io::Callback& done)>& start);

  io::Loop loop_;
  io::StreamPtr stream_;
  const Duration silence_;
  const std::stop_token stop_;
  const std::stop_callback<io::Callback> on_stop_;
  std::string received_;
};

}  // namespace proofbox::wire
