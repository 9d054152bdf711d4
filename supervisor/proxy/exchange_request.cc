#include "supervisor/proxy/exchange.h"
#include "supervisor/proxy/injection.h"

namespace proofbox::supervisor {
namespace {

using Framing = net::HttpParser::Framing;

// Servers close idle connections after as little as five seconds, and a request that meets that is lost.
constexpr Duration kSurelyOpenFor = 1500ms;

}  // namespace

Exchange::Exchange(Context& context, io::StreamPtr client, AuditRecord record, OnEnd on_end, net::HttpParser request)
    : ProxiedRequest(context, std::move(client), std::move(record), std::move(on_end)), request_(std::move(request)) {}

bool Exchange::IsSafeToRepeat() const {
  const std::string& method = record_.asked.method;
  return request_.framing() == Framing::kNoBody && (method == "GET" || method == "HEAD" || method == "OPTIONS");
}

void Exchange::Start() {
  const policy::Url& url = record_.asked.url;
  auto idle =
      is_upgrade() ? std::nullopt : context_.pool.Take(record_.pod, url, IsSafeToRepeat() ? 1h : kSurelyOpenFor);
  if (idle) {
    if (auto permit = AuthorizeRequest(context_.rules, record_.asked, idle->address)) {
      reused_ = true;
      return Use(std::move(*idle), std::move(*permit));
    }
    context_.pool.Put(record_.pod, url, std::move(*idle));
  }
  // A lookup carries data too, so a request that is not allowed never reaches the resolver.
  auto permit = AuthorizeRequest(context_.rules, record_.asked, std::nullopt);
  if (!permit) return Stop(permit.error());
  record_.permit = std::move(*permit);
  Dial();
}

OrRefusal<std::string> Exchange::HeadToSend() {
  const policy::Url& url = record_.asked.url;
  net::HttpHead head = request_.head();
  head.RemoveHopByHop();
  head.target = origin_.takes_whole_urls ? url.ToString() : url.path_and_query;
  if (head.is_1_0 && head.All("host").empty()) head.headers.push_back({"Host", url.target.ToString()});

  const policy::Credential* credential = context_.rules.policy.FindCredential(record_.permit.credential);
  const auto clean = CheckPlaceholders(head, credential != nullptr && !credential->env.empty() ? credential->name : "");
  if (!clean) return tl::unexpected(clean.error());
  // Other hosts' replies are left alone: where the masker waits would tell them how a value begins.
  std::vector<std::string> secrets = context_.vault.ValuesKnownTo(url.target.host);
  if (credential != nullptr) {
    const auto value = context_.vault.ValueFor(credential->name, url.target.host);
    if (!value) return Refused(wire::kCredentialMissing, "CredentialMissing: ", value.error());
    for (std::string& encoded : Inject(head, *credential, *value)) secrets.push_back(std::move(encoded));
  }
  masker_ = Masker(std::move(secrets));

  if (request_.framing() == Framing::kChunked) head.headers.push_back({"Transfer-Encoding", "chunked"});
  if (is_upgrade()) head.headers.insert(head.headers.end(), {{"Connection", "Upgrade"}, {"Upgrade", "websocket"}});
  std::string text;
  head.AppendTo(text);
  return text;
}

void Exchange::OnOrigin() {
  const auto head = HeadToSend();
  if (!head) return Stop(head.error());
  origin_.stream->Write(*head);
  response_.reset();
  ReadResponse();
  // What follows an upgrade request waits until the server has agreed to it.
  if (!is_upgrade()) ReadRequest();
}

void Exchange::ReadRequest() {
  client_->ReadSome(WhileOpen([this](const Result<std::string_view>& data) { TakeRequest(data); }));
}

void Exchange::TakeRequest(const Result<std::string_view>& data) {
  if (!data || (data->empty() && !request_.done())) {
    client_->Close();
    return End(false);
  }
  if (data->empty()) {  // it may still be reading, so the server is left to decide
    client_finished_ = true;
    if (origin_.stream) origin_.stream->ShutdownSend();
    return;
  }
  if (request_.done() || !origin_.stream) return client_->Unread(*data);

  std::string_view rest = *data;
  std::string body;
  if (const auto fed = request_.Feed(rest, body); !fed)
    return Stop({wire::kBadRequest, "cannot read the body: " + fed.error()});
  client_->Unread(rest);
  std::string framed;
  net::AppendBody(framed, body, request_.framing() == Framing::kChunked, request_.done());
  origin_.stream->Write(framed);
  origin_.stream->WhenSent(WhileOpen([this] {
    // A server that has stopped reading may have answered all the same.
    if (origin_.stream && origin_.stream->writable()) ReadRequest();
  }));
}

}  // namespace proofbox::supervisor
