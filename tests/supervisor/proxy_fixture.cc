#include "tests/supervisor/proxy_fixture.h"

#include "tests/support/yaml.h"

namespace proofbox::supervisor {

void ProxyTest::Resolve(const std::string& name, Resolved done) {
  resolved_.push_back(name);
  if (name == "slow.test") return stalled_.push_back(done);
  std::vector<IpAddress> addresses;
  addresses.reserve(answers_.size());
  for (const std::string& text : answers_) addresses.push_back(IpAddress::Parse(text).value());
  addresses.empty() ? done(Fail("no such name")) : done(addresses);
}

void ProxyTest::Dial(const Endpoint& remote, Connected done) {
  dialled_.push_back(remote.ToString());
  if (while_dialling_) while_dialling_();
  if (remote.address.ToString() == "9.9.9.9") return done(Fail(io::kRefused));
  if (remote.address.ToString() == "9.9.9.10") return done(Fail(io::kNoAnswer));
  io::Dial(loop_, Local(origin_->port()), 30s, done);
}

void ProxyTest::Accept(const io::StreamPtr& stream) {
  const PeerPtr peer = served_.emplace_back(std::make_shared<Peer>(Peer{stream}));
  if (serve_as_.empty()) return Collect(peer);
  server_authority_.Accept(stream, serve_as_, [this, peer](const auto&) {
    serve_http2_ ? void(net::ServeHttp2(peer->stream, {serve_http2_})) : Collect(peer);
  });
}

void ProxyTest::Allow(const std::string& spec, const std::string& values) {
  Rules rules{"coding", proxy_.rules().generation + 1,
              policy::ParsePolicy(Dump(Yaml(spec)), policy::WaivableRules()).value(),
              wire::ReadProxySettings(Yaml(values)).value()};
  rules.settings.extra_ca_bundle = server_authority_.pem();
  proxy_.SetRules(rules);
}

PeerPtr ProxyTest::Send(const std::string& text, const std::string& pod, const std::string& key) {
  PeerPtr client = Connect(listener_->port());
  client->stream->Write(Cat(wire::RelayPreamble(wire::GuardKey(key, pod), pod), "\n", text));
  return client;
}

std::string ProxyTest::ReplyTo(const std::string& text) { return Rest(Send(text)); }

PeerPtr ProxyTest::SendInspected(const std::string& text, const std::string& host, const std::string& server_name) {
  PeerPtr client = Send(Cat("CONNECT ", host, ":443 HTTP/1.1\r\n\r\n"));
  Await(client, "\r\n\r\n");
  client->received.clear();
  std::optional<bool> secured;
  net::Trust(proxy_.Authorities().at("none"))
      .Connect(client->stream, server_name.empty() ? host : server_name, [&](const auto& outcome) {
        secured = outcome.has_value();
        if (!outcome) client->received = outcome.error().why;
      });
  RunUntil([&] { return secured.has_value(); });
  client->ended = secured == false;
  if (client->ended) return client;
  Collect(client);
  client->stream->Write(text);
  return client;
}

PeerPtr ProxyTest::Served(const std::string& expected) {
  RunUntil([this] { return !served_.empty(); });
  PeerPtr peer = served_.front();
  served_.pop_front();
  Await(peer, expected);
  return peer;
}

void ProxyTest::Await(const PeerPtr& peer, const std::string& expected) {
  RunUntil([&] { return peer->ended || Contains(peer->received, expected); });
  EXPECT_TRUE(Contains(peer->received, expected));
}

std::string ProxyTest::Rest(const PeerPtr& peer) {
  RunUntil([&] { return peer->ended; });
  return peer->received;
}

Json ProxyTest::LastAudit() {
  RunUntil([this] { return !audit_.empty(); });
  return Json::parse(Split(Trim(std::exchange(audit_, {})), '\n').back());
}

std::string ProxyTest::Get(const std::string& target, const std::string& headers) {
  return Cat("GET ", target, " HTTP/1.1\r\nHost: a.test\r\n", headers, "\r\n");
}

}  // namespace proofbox::supervisor
