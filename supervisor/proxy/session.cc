#include "supervisor/proxy/session.h"

#include "supervisor/proxy/exchange.h"
#include "supervisor/proxy/first_bytes.h"
#include "supervisor/proxy/tunnel.h"

namespace proofbox::supervisor {
namespace {

constexpr Duration kTimeForHead = 30s;
constexpr Duration kIdleWhileDraining = 1s;

}  // namespace

void Session::AwaitRequest() {
  request_.reset();
  since_ = SteadyTime();
  ReadHead();
}

void Session::ReadHead() {
  client_->ReadSome(
      WhileOpen([this](const Result<std::string_view>& data) { data && !data->empty() ? TakeHead(*data) : End(); }));
}

void Session::TakeHead(std::string_view data) {
  if (!request_) {
    request_.emplace(net::HttpParser::Kind::kRequest);
    since_ = SteadyTime();
  }
  AuditRecord record = NewRecord();
  std::string no_body;
  if (const auto fed = request_->Feed(data, no_body); !fed) {
    return Refuse(record, {wire::kBadRequest, "cannot read the request: " + fed.error()});
  }
  if (!request_->has_head()) return ReadHead();
  client_->Unread(data);
  const auto read = ReadRequestTarget(*request_, inside_, record.asked);
  read ? Route(std::move(record)) : Refuse(record, read.error());
}

void Session::Route(AuditRecord record) {
  net::HttpParser request = std::move(*std::exchange(request_, std::nullopt));
  const ProxiedRequest::OnEnd next = WhileOpen([this](bool keep_client) {
    passage_.reset();
    keep_client ? AwaitRequest() : End();
  });
  if (record.asked.is_connect()) {
    // A lookup carries data too, so a name that is not allowed never reaches the resolver.
    const auto permit = AuthorizeRequest(context_.rules, record.asked, std::nullopt);
    if (!permit) return Refuse(record, permit.error());
    if (permit->inspected) return Inspect(record);
    record.permit = *permit;
    passage_ = std::make_shared<Tunnel>(context_, client_, std::move(record), next);
  } else {
    passage_ = std::make_shared<Exchange>(context_, client_, std::move(record), next, std::move(request));
  }
  std::shared_ptr(passage_)->Start();
}

// Nothing is dialled yet, so whatever goes wrong later is told in a reply whose body clients show.
void Session::Inspect(const AuditRecord& record) {
  inside_ = record.asked.url;
  client_->Write(kEstablished);
  const auto secured = [this, record](const tl::expected<void, net::TlsFailure>& outcome) {
    if (outcome) return AwaitRequest();
    Drop(record,
         {wire::kTlsFailed, "no TLS with the client, which may not trust the sandbox's CA: " + outcome.error().why});
  };
  AwaitFirstBytes(client_, record.asked.url.target.host, WhileOpen([this, record, secured](const OrRefusal<bool>& tls) {
                    if (!tls) return Drop(record, tls.error());
                    inside_->tls = *tls;
                    *tls ? authority_.Accept(client_, inside_->target.host.text, WhileOpen(secured)) : AwaitRequest();
                  }));
}

void Session::Refuse(AuditRecord record, wire::Refusal why) {
  record.refusal = why;
  supervisor::Refuse(*client_, context_.rules, record);
  Drop(std::move(record), std::move(why));
}

void Session::Drop(AuditRecord record, wire::Refusal why) {
  record.refusal = std::move(why);
  context_.audit.Write(context_.rules.policy_name, record);
  client_->Finish();
  End();
}

void Session::End() {
  if (on_end_) std::exchange(on_end_, {})();
}

void Session::Stop(const wire::Refusal& why) {
  if (passage_) return passage_->Stop(why);
  client_->Close();
  End();
}

void Session::Review() {
  if (passage_) return passage_->Review();
  if (!inside_) return;
  if (const auto permit = AuthorizeRequest(context_.rules, {"CONNECT", *inside_}, std::nullopt); !permit)
    Stop(permit.error());
}

void Session::CheckTime(Instant now) {
  const wire::ProxySettings& settings = context_.rules.settings;
  const std::uint64_t bytes = client_->bytes_read() + client_->bytes_written();
  if (std::exchange(bytes_seen_, bytes) != bytes && passage_) since_ = now;
  const Duration limit = passage_            ? settings.silence_timeout
                         : request_          ? std::min(kTimeForHead, settings.idle_timeout)
                         : context_.draining ? kIdleWhileDraining
                                             : settings.idle_timeout;
  if (now - since_ > limit) Stop({wire::kResponseTimeout, Cat("nothing passed for ", limit / 1s, " s")});
}

}  // namespace proofbox::supervisor
