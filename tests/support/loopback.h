#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>

#include "lib/io/listener.h"

namespace proofbox {

// A connection, and all that has come from it.
struct Peer {
  io::StreamPtr stream;
  std::string received;
  bool ended = false;
  bool failed = false;  // it ended with an error, such as a reset
};

// Keeps reading into `received`.
void Collect(const std::shared_ptr<Peer>& peer);

// For tests with real sockets on loopback.
class LoopbackTest : public testing::Test {
 protected:
  static Endpoint Local(std::uint16_t port = 0) { return {IpAddress::Loopback(), port}; }

  // Runs the loop until `done`. It throws if that takes so long that the test must be stuck.
  void RunUntil(const std::function<bool()>& done);

  std::shared_ptr<Peer> Connect(std::uint16_t port);

  // Sends this, and gives all that comes back before the other side closes.
  std::string Exchange(std::uint16_t port, const std::string& request);

  // Sends back what it gets, and closes after its client has.
  io::ListenerPtr StartEchoServer();

  io::Loop loop_;
};

}  // namespace proofbox
