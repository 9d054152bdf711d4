#include "lib/io/splice.h"
#include "supervisor/proxy/exchange.h"

namespace proofbox::supervisor {
namespace {

using Framing = net::HttpParser::Framing;
using Kind = net::HttpParser::Kind;

constexpr int kSwitchingProtocols = 101;

bool IsInterim(int status) { return status < 200 && status != kSwitchingProtocols; }

}  // namespace

void Exchange::ReadResponse() {
  origin_.stream->ReadSome(WhileOpen([this](const Result<std::string_view>& data) {
    data && !data->empty() ? TakeResponse(*data) : OriginEnded(data ? "" : data.error());
  }));
}

void Exchange::TakeResponse(std::string_view data) {
  thread_local std::string out;
  thread_local std::string body;
  out.clear();
  body.clear();
  heard_ = true;
  while (!data.empty() && !(response_ && response_->done())) {
    if (!response_) response_.emplace(record_.asked.method == "HEAD" ? Kind::kResponseToHead : Kind::kResponse);
    const bool had_head = response_->has_head();
    if (const auto fed = response_->Feed(data, body); !fed) {
      return Stop({wire::kBadResponse, "cannot read the response: " + fed.error()});
    }
    if (had_head || !response_->has_head()) continue;
    if (const auto taken = TakeResponseHead(out); !taken) return Stop(taken.error());
  }

  const bool done = response_ && response_->done();
  masker_.Pass(body, done);
  net::AppendBody(out, body, chunking_, done);
  client_->Write(out);
  answered_ = record_.status != 0;
  if (record_.status == kSwitchingProtocols) return SwitchProtocols(data);
  if (done) return Complete(data.empty());
  client_->WhenSent(WhileOpen([this] { client_->writable() ? ReadResponse() : End(false); }));
}

OrRefusal<void> Exchange::CheckUpgrade(int status) const {
  if (!is_upgrade()) {
    if (status == kSwitchingProtocols) return Refused(wire::kBadResponse, "the server switched protocols unasked");
    return {};
  }
  if (status < 200) return {};
  // The server took it for a plain GET, so its answer passes only if one of those would.
  RequestTarget plain = record_.asked;
  plain.method = "GET";
  const auto permit = AuthorizeRequest(context_.rules, plain, origin_.address);
  if (permit && permit->credential == record_.permit.credential) return {};
  return Refused(wire::kUpgradeFailed, "the server answered the upgrade with ", status,
                 ", and no rule allows a GET here");
}

OrRefusal<void> Exchange::TakeResponseHead(std::string& out) {
  net::HttpHead& head = response_->head();
  if (auto allowed = CheckUpgrade(head.status); !allowed) return allowed;
  head.RemoveHopByHop();
  std::erase_if(head.headers, [](const net::Header& header) {
    return net::SameName(header.name, "alt-svc") || (net::SameName(header.name, "proxy-status") &&
                                                     Lowercase(header.value).find("proofbox") != std::string::npos);
  });

  const bool old_client = request_.head().is_1_0;
  const bool interim = IsInterim(head.status);
  if (head.status == kSwitchingProtocols) {
    head.headers.insert(head.headers.end(), {{"Connection", "Upgrade"}, {"Upgrade", "websocket"}});
  } else if (!interim) {
    const bool sized = response_->framing() == Framing::kNoBody || response_->framing() == Framing::kLength;
    chunking_ = !sized && !old_client;
    keep_client_ = request_.done() && request_.keep_alive() && (sized || chunking_) && !context_.draining;
    if (chunking_) head.headers.push_back({"Transfer-Encoding", "chunked"});
    if (!keep_client_ || old_client) head.headers.push_back({"Connection", keep_client_ ? "keep-alive" : "close"});
  }
  if (!interim || !old_client) head.AppendTo(out);
  masker_.Mask(out);
  if (interim) {
    response_.reset();
  } else {
    record_.status = head.status;
  }
  return {};
}

void Exchange::OriginEnded(const std::string& error) {
  if (reused_ && !heard_ && !client_finished_ && IsSafeToRepeat()) {
    reused_ = false;
    ReleaseOrigin().stream->Close();
    return Dial();
  }
  if (error.empty() && answered_ && response_->framing() == Framing::kUntilClose) {
    std::string rest;
    std::string out;
    masker_.Pass(rest, true);
    net::AppendBody(out, rest, chunking_, true);
    client_->Write(out);
    return Complete(false);
  }
  if (client_finished_) {  // the usual end of a stream that its client gave up
    client_->Close();
    return End(false);
  }
  Stop({wire::kTerminated,
        Cat("the server closed the connection ", answered_ ? "within its response" : "without a response",
            error.empty() ? "" : ": " + error)});
}

void Exchange::SwitchProtocols(std::string_view unread) {
  origin_.stream->Unread(unread);
  io::Splice(client_, origin_.stream, WhileOpen([this] { End(false); }));
}

void Exchange::Complete(bool origin_is_clean) {
  Origin origin = ReleaseOrigin();
  if (origin_is_clean && response_->keep_alive() && request_.done() && !client_finished_ && origin.stream->writable() &&
      origin.stream->unsent() == 0) {
    context_.pool.Put(record_.pod, record_.asked.url, std::move(origin));
  } else {
    origin.stream->Close();
  }
  client_->WhenSent(WhileOpen([this] {
    if (!keep_client_) client_->Finish();
    End(keep_client_);
  }));
}

}  // namespace proofbox::supervisor
