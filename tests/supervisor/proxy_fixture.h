#pragma once

#include <nlohmann/json.hpp>

#include "supervisor/proxy/proxy.h"
#include "tests/support/loopback.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/text.h"

namespace proofbox::supervisor {

using Strings = std::vector<std::string>;
using PeerPtr = std::shared_ptr<Peer>;

// The resolver and the dialler are injected: whatever address is asked for, the test's own server is dialled.
class ProxyTest : public LoopbackTest, public Upstreams {
 protected:
  void Resolve(const std::string& name, Resolved done) override;
  void Dial(const Endpoint& remote, Connected done) override;

  void Allow(const std::string& spec, const std::string& values = "{}");
  // Through the relay, with this right behind the preamble.
  PeerPtr Send(const std::string& text, const std::string& pod = "pod", const std::string& key = "key");
  // The same, until the proxy has closed the connection.
  std::string ReplyTo(const std::string& text);
  // A client that has finished TLS with the proxy, and sent this.
  PeerPtr SendInspected(const std::string& text, const std::string& host = "a.test",
                        const std::string& server_name = "");
  // The server's end of the next connection, once this has come on it.
  PeerPtr Served(const std::string& expected = "\r\n\r\n");
  void Await(const PeerPtr& peer, const std::string& expected);
  std::string Rest(const PeerPtr& peer);
  Json LastAudit();
  std::uint16_t port() const { return listener_->port(); }

  static std::string Get(const std::string& target, const std::string& headers = "");

  Strings answers_ = {"8.8.8.8"}, resolved_, dialled_;
  std::vector<Resolved> stalled_;  // lookups of slow.test
  io::Callback while_dialling_;
  std::string serve_as_;                                  // the name on the server's certificate; empty for no TLS
  decltype(net::Http2Handlers::on_request) serve_http2_;  // if the server is to speak it
  std::deque<PeerPtr> served_;
  std::string audit_;
  ScratchFolder secrets_;
  net::Authority server_authority_{"server"};
  Proxy proxy_{loop_, *this, {{{"key"}}, secrets_.path, [this](std::string_view lines) { audit_ += lines; }}};

 private:
  void Accept(const io::StreamPtr& stream);

  io::ListenerPtr origin_ = io::Listen(loop_, Local(), [this](const io::StreamPtr& stream) { Accept(stream); }).value();
  io::ListenerPtr listener_ =
      io::Listen(loop_, Local(), [this](const io::StreamPtr& client) { proxy_.Serve(client); }).value();
};

inline constexpr const char* kOk = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

}  // namespace proofbox::supervisor
