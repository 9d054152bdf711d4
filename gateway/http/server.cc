#include "gateway/http/server.h"

#include <algorithm>

#include "gateway/limits.h"
#include "lib/net/http1.h"
#include "lib/net/http2.h"

namespace proofbox::gateway {
namespace {

constexpr Duration kSweepPeriod = 1s;
// Some clients fail every open stream at a GOAWAY, so a replica that stops first waits this long for a quiet moment.
constexpr Duration kTimeForQuietGoAway = 5s;
constexpr std::uint32_t kRefusedStream = 7;  // HTTP/2's word that a request was not processed

}  // namespace

struct Server::KeylessCall {
  std::weak_ptr<Call> call;
  Crowd<KeylessCall>::Place place;
  Instant since = SteadyTime();

  void Abort(Crowd<KeylessCall>& crowd) const {
    crowd.Remove(place);
    if (const auto still_open = call.lock()) still_open->Abort();
  }
};

class Server::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Server& server, io::StreamPtr client) : server_(server), client_(std::move(client)) {}

  void Start() {
    place_ = server_.keyless_connections_.Add("from " + client_->peer().address.ToString(), shared_from_this());
    // A handshake costs as much as twenty calls.
    server_.budgets_.turns.Wait(place_.owner, [self = shared_from_this()] {
      if (!self->closed_) self->server_.tls_(self->client_, std::bind_front(&Connection::OnHandshake, self));
    });
  }

  void CheckTime(bool draining) {
    const auto http2 = http2_.lock();
    // A client gives up on a new connection that turns its first request away.
    if (http2 && draining && has_had_call_ && (is_idle() || Since(server_.draining_since_) > kTimeForQuietGoAway))
      http2->Drain();
    if (!is_idle()) return;
    const Duration allowed = draining    ? kSweepPeriod
                             : !has_key_ ? limit::kTimeToShowKey
                             : parser_   ? limit::kTimeForHead
                                         : limit::kIdleConnection;
    // A client that is told can tell an idle connection's end from a lost request.
    if (http2 && Since(since_) > allowed) http2->Drain();
    if (Since(since_) > allowed + 2 * kSweepPeriod) Close();
  }

  bool is_idle() const { return open_calls_ == 0; }

  void Close() {
    client_->Close();
    Leave();
  }

 private:
  void OnHandshake(const tl::expected<void, net::TlsFailure>& secured) {
    if (!secured) return Close();
    client_->inner_protocol() == net::kHttp2 ? ServeHttp2() : ReadHead();
  }

  void ServeHttp2() {
    const std::weak_ptr weak = weak_from_this();
    const auto on_request = [weak](const net::HttpStreamPtr& stream, net::HttpHead head, bool has_body) {
      if (const auto self = weak.lock()) self->Serve(stream, std::move(head), has_body, [] {});
    };
    const auto on_closed = [weak](const std::string& /*violation*/) {
      if (const auto self = weak.lock()) self->Leave();
    };
    http2_ = net::ServeHttp2(client_, {on_request, on_closed, limit::kStreamsOnKeylessConnection});
  }

  void ReadHead() {
    client_->ReadSome([self = shared_from_this()](const Result<std::string_view>& data) {
      data && !data->empty() ? self->TakeHead(*data) : self->Close();
    });
  }

  void TakeHead(std::string_view data) {
    if (!parser_) {
      parser_.emplace(net::HttpParser::Kind::kRequest);
      if (has_key_) since_ = SteadyTime();
    }
    std::string no_body;
    if (const auto fed = parser_->Feed(data, no_body); !fed) {
      client_->Write(
          "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n"
          "cannot read the request: " +
          fed.error());
      return Finish();
    }
    if (!parser_->has_head()) return ReadHead();
    client_->Unread(data);
    const bool has_body = !parser_->done();
    net::HttpHead head = std::exchange(parser_->head(), {.is_1_0 = parser_->head().is_1_0});
    const net::HttpStreamPtr stream = net::AnswerOverHttp1(client_, std::move(*parser_));
    parser_.reset();
    Serve(stream, std::move(head), has_body, [this, stream] { stream->keeps_connection() ? ReadHead() : Finish(); });
  }

  void Serve(const net::HttpStreamPtr& stream, net::HttpHead head, bool has_body, const io::Callback& then) {
    if (closed_ || (!has_key_ && ++keyless_calls_ > limit::kCallsOfKeylessConnection)) return Close();
    const auto call = std::make_shared<Call>(server_.loop_, server_.budgets_, stream, std::move(head), has_body);
    const auto keyless = std::make_shared<KeylessCall>(KeylessCall{call});
    Follow(call, keyless, then);
    const io::Callback start = [self = shared_from_this(), weak = std::weak_ptr(call), keyless] {
      const auto due = weak.lock();
      if (due) due->Start(self->server_.handler_);
      if (due && !due->is_charged()) self->CountAsKeyless(keyless);
    };
    // One read can bring hundreds of requests, and those wait their turns. A connection's first does not, since it may
    // show a key.
    if (!std::exchange(has_had_call_, true) || http2_.expired()) return start();
    if (has_key_) return StartInKeysTurn(*stream, *call, start);
    CountAsKeyless(keyless);
    server_.budgets_.turns.Wait("calls " + place_.owner, start);
  }

  void Follow(const std::shared_ptr<Call>& call, const std::shared_ptr<KeylessCall>& keyless,
              const io::Callback& then) {
    ++open_calls_;
    call->client_address = client_->peer().address.ToString();
    call->on_response = [&metrics = server_.metrics_, &topic = call->topic, began = SteadyTime()](int status) {
      metrics.Count(topic, status, SteadyTime() - began);
    };
    call->on_charged = [this, keyless](const std::string& party) {
      server_.keyless_calls_.Remove(keyless->place);
      NoteKey(party);
    };
    call->on_end = [self = shared_from_this(), slot = server_.calls_.insert(server_.calls_.end(), call), keyless,
                    then] {
      self->server_.keyless_calls_.Remove(keyless->place);
      self->server_.calls_.erase(slot);
      --self->open_calls_;
      if (self->has_key_) self->since_ = SteadyTime();
      then();
    };
  }

  void StartInKeysTurn(net::HttpStream& stream, Call& call, const io::Callback& start) {
    Budgets& budgets = server_.budgets_;
    const std::size_t size = SizeOf(call.request()) + stream.buffered();
    try {
      budgets.Hold(place_.owner, size);
    } catch (const Refusal&) {
      stream.Interrupt({.http2_error = kRefusedStream});
      return call.Abort();
    }
    budgets.turns.Wait("calls " + place_.owner, [&budgets, party = place_.owner, size, start] {
      budgets.Release(party, size);
      start();
    });
  }

  void CountAsKeyless(const std::shared_ptr<KeylessCall>& keyless) {
    Crowd<KeylessCall>& crowd = server_.keyless_calls_;
    if (keyless->place.number != 0) return;
    keyless->place = crowd.Add(place_.owner, keyless);
    if (crowd.size() > limit::kKeylessCalls)
      crowd.FirstToGiveWay([](const KeylessCall&) { return true; })->Abort(crowd);
  }

  void NoteKey(const std::string& party) {
    if (closed_ || std::exchange(has_key_, true)) return;
    const auto self = shared_from_this();
    server_.keyless_connections_.Remove(place_);
    place_ = server_.connections_.Add(party, self);
    if (const auto http2 = http2_.lock()) http2->AllowStreams(limit::kStreamsOnConnection);
    if (server_.connections_.size() <= limit::kConnections) return;
    const auto idle = server_.connections_.FirstToGiveWay(std::mem_fn(&Connection::is_idle));
    (idle ? idle : self)->Close();
  }

  void Finish() {
    client_->Finish();
    Leave();
  }

  void Leave() {
    closed_ = true;
    (has_key_ ? server_.connections_ : server_.keyless_connections_).Remove(place_);
  }

  Server& server_;
  const io::StreamPtr client_;
  Crowd<Connection>::Place place_;  // whose owner is its address, and then its first key
  std::weak_ptr<net::Http2Connection> http2_;
  std::optional<net::HttpParser> parser_;  // while a head is on its way
  Instant since_ = SteadyTime();           // its start. With a key, the last call's end, or the start of a head.
  int open_calls_ = 0, keyless_calls_ = 0;
  bool has_had_call_ = false, has_key_ = false, closed_ = false;
};

Server::Server(io::Loop& loop, Budgets& budgets, Metrics& metrics, Call::Handler handler)
    : loop_(loop), budgets_(budgets), metrics_(metrics), handler_(std::move(handler)), sweep_(loop) {
  Sweep();
}

Server::~Server() = default;

Result<> Server::UseCertificate(const net::Certificate& certificate) {
  return net::MakeTlsServer(certificate, true).map([this](net::TlsServer tls) { tls_ = std::move(tls); });
}

void Server::Accept(const io::StreamPtr& client) {
  if (!tls_) return;
  std::make_shared<Connection>(*this, client)->Start();
  if (keyless_connections_.size() > limit::kKeylessConnections)
    keyless_connections_.FirstToGiveWay([](const Connection&) { return true; })->Close();
}

void Server::Drain(io::Callback done) {
  on_drained_ = std::move(done);
  draining_since_ = SteadyTime();
  Sweep();
}

void Server::Sweep() {
  sweep_.Start(kSweepPeriod, [this] { Sweep(); });
  for (const Crowd<Connection>* crowd : {&keyless_connections_, &connections_}) {
    for (const auto& each : crowd->All()) each->CheckTime(on_drained_ != nullptr);
  }
  for (const auto& each : keyless_calls_.All()) {
    if (Since(each->since) > limit::kTimeForKeylessCall) each->Abort(keyless_calls_);
  }
  for (const std::shared_ptr<Call>& call : calls_) {
    if (call->still_allowed && !call->still_allowed()) call->Abort();
  }
  if (on_drained_ && calls_.empty()) on_drained_();
}

}  // namespace proofbox::gateway
