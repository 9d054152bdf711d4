#include "gateway/http/call.h"

#include <nlohmann/json.hpp>

#include "gateway/limits.h"
#include "lib/base/log.h"
#include "lib/net/http_parser.h"

namespace proofbox::gateway {
namespace {

constexpr int kContinue = 100, kNoContent = 204;

std::size_t CountValues(const Json& value) {
  std::size_t count = 1;
  if (!value.is_structured()) return count;
  for (const Json& each : value) count += CountValues(each);
  return count;
}

net::HttpHead HeadOfWholeResponse(int status, net::Headers headers, std::size_t size) {
  if (status != kNoContent) headers.push_back({"Content-Length", Cat(size)});
  headers.push_back({"X-Content-Type-Options", "nosniff"});
  headers.push_back({"Cache-Control", "no-store"});
  return {.status = status, .headers = std::move(headers)};
}

Task<> ThrowRefusal(Refusal refusal, Call& /*call*/) {
  throw refusal;
  co_return;
}

}  // namespace

Call::Call(io::Loop& loop, Budgets& budgets, net::HttpStreamPtr stream, net::HttpHead request, bool has_body)
    : write_refusal(WriteRestRefusal),
      loop_(loop),
      budgets_(budgets),
      stream_(std::move(stream)),
      request_(std::move(request)),
      has_body_(has_body),
      body_ended_(!has_body) {}

Call::~Call() {
  task_ = {};
  budgets_.Release(party_, held_);
  if (is_charged()) budgets_.CloseCall(party_);
}

void Call::Start(const Handler& handler) {
  if (is_over_) return;
  if (body_ended_) WatchForLeaving();
  is_handling_ = true;
  task_ = Run(handler);
  task_.Start();
}

void Call::Interrupt(const Refusal& refusal) {
  loop_.Post([self = shared_from_this(), refusal] {
    if (!self->is_handling_ || self->is_over_) return;
    if (self->response_ended_) return self->Abort();  // it has become a WebSocket
    self->task_ = self->Run(std::bind_front(ThrowRefusal, refusal));
    self->task_.Start();
  });
}

Task<> Call::Run(Handler handler) {
  try {
    try {
      co_await handler(*this);
    } catch (const Refusal& refusal) {
      write_refusal(*this, refusal);
    } catch (const std::exception& error) {
      log::Error("cannot answer a request", {{"error", error.what()}});
      write_refusal(*this, Refusal(kInternal, "the gateway has failed, and its log says why"));
    }
    is_handling_ = false;
    subscription.reset();
    // A part of a response must not pass for all of it.
    if (!response_ended_) stream_->Interrupt({net::Interruption::Kind::kReset});
    co_await AwaitSent();
  } catch (const Refusal&) {
    stream_->Close();
  }
  End();
}

void Call::End() {
  is_over_ = true;
  loop_.Post([self = shared_from_this()] {
    self->task_ = {};
    self->subscription.reset();
    if (self->on_end) std::exchange(self->on_end, {})();
  });
}

void Call::Abort() {
  // Not a clean close, which could pass for the end of a response.
  if (const io::StreamPtr whole = stream_->connection()) whole->ResetUnlessFinished();
  stream_->Close();
  End();
}

void Call::WatchForLeaving() {
  stream_->Read([weak = weak_from_this()](net::HttpStream::Received& received) {
    const auto self = weak.lock();
    if (self && !received && !self->outlives_client_ && !self->response_ended_) self->Abort();
  });
}

std::string_view Call::path() const { return std::string_view(request_.target).substr(0, request_.target.find('?')); }

std::string_view Call::query() const {
  return std::string_view(request_.target).substr(std::min(path().size() + 1, request_.target.size()));
}

std::string Call::Header(std::string_view name) const {
  const auto values = request_.All(name);
  return values.empty() ? "" : std::string(values[0]);
}

Task<std::string_view> Call::ReadSome() {
  if (!std::exchange(has_begun_reading_, true) && has_body_) {
    stream_->AskBeforeGrowing(MayGrow());
    if (request_.Has("expect") && !has_responded_)
      stream_->Write({net::HttpHead{.status = kContinue, .reason = "Continue"}});
  }
  while (!body_ended_) {
    if (stream_->bytes_read() > io::kSmallTransfer) co_await AwaitTurn();
    io::Timer silence(loop_);
    silence.Start(limit::kSilentClient, [this] { Abort(); });
    const io::Future<net::HttpStream::Received> next;
    stream_->Read(next.Setter());
    const net::HttpStream::Received part = co_await next;
    if (!part)
      throw Refusal(kInvalid, "the request's body was cut short", part.error().why.empty() ? "" : ": ",
                    part.error().why);
    body_ended_ = part->last;
    if (body_ended_) WatchForLeaving();
    if (!part->body.empty()) co_return part->body;
  }
  co_return "";
}

Task<Json> Call::ReadJson() {
  const auto check_size = [](std::size_t size) {
    if (size > limit::kMessage) throw Refusal(kTooLarge, "a request can have at most ", limit::kMessage, " bytes");
  };
  check_size(ParseUnsigned(Header("content-length")).value_or(0));
  std::string text;
  while (!body_ended_) {
    const std::string_view piece = co_await ReadSome();
    check_size(text.size() + piece.size());
    Hold(piece.size());
    text += piece;
  }
  if (text.empty()) co_return nullptr;
  co_return co_await ParseMessage(std::move(text));
}

Task<Json> Call::ParseMessage(std::string text) {
  const std::size_t size = text.size();
  return Compute<Json>(size, [text = std::move(text)] {
    auto value = ParseJson(text);
    // The parser's words can quote the request, which may hold a secret.
    if (!value) throw Refusal(kInvalid, "the request is not JSON, or is nested more than ", kMaxJsonDepth, " deep");
    if (CountValues(*value) > limit::kValuesInMessage)
      throw Refusal(kTooLarge, "a request can have at most ", limit::kValuesInMessage, " values");
    return std::move(*value);
  });
}

void Call::Write(net::HttpPart part) {
  if (response_ended_) return;
  if (part.head && !part.head->is_interim() && !std::exchange(has_responded_, true)) {
    part.head->headers.insert(part.head->headers.end(), common_headers.begin(), common_headers.end());
    if (on_response) on_response(part.head->status);
  }
  if (part.head && part.head->reason.empty()) part.head->reason = net::ReasonOf(part.head->status);
  response_ended_ = part.last;
  stream_->Write(std::move(part));
}

Task<> Call::AwaitSent() {
  const io::Future<> sent;
  stream_->WhenSent(sent.Setter());
  io::Timer silence(loop_);
  if (!sent.await_ready()) silence.Start(limit::kSilentClient, [this] { Abort(); });
  co_await sent;
  silence.Cancel();
  if (!response_ended_ && is_handling_) co_await AwaitTurn();
  if (!response_ended_ && !stream_->writable()) throw Refusal(kInvalid, "the client has gone");
}

Task<> Call::AwaitTurn() {
  const io::Future<> turn;
  budgets_.turns.Wait(party_, turn.Setter());
  co_await turn;
}

void Call::Respond(int status, net::Headers headers, std::string_view body) {
  Write({HeadOfWholeResponse(status, std::move(headers), body.size()), request_.method == "HEAD" ? "" : body, true});
}

Task<> Call::RespondAtLength(int status, std::string json, net::Headers headers) {
  headers.push_back({"Content-Type", "application/json"});
  if (json.size() <= io::kSmallTransfer) co_return Respond(status, std::move(headers), json);
  Hold(json.size());
  Write({HeadOfWholeResponse(status, std::move(headers), json.size())});
  co_await WriteAtLength(std::move(json), true);
}

Task<> Call::WriteAtLength(std::string body, bool last) {
  std::string_view rest = body;
  for (; rest.size() > io::kSmallTransfer; rest.remove_prefix(io::kSmallTransfer)) {
    Write({.body = rest.substr(0, io::kSmallTransfer)});
    co_await AwaitSent();
  }
  Write({.body = rest, .last = last});
}

void Call::RespondJson(int status, const Json& body, net::Headers headers) {
  headers.push_back({"Content-Type", "application/json"});
  Respond(status, std::move(headers), Dump(body));
}

void Call::ChargeTo(const std::string& party) {
  budgets_.OpenCall(party);
  party_ = party;
  if (on_charged) std::exchange(on_charged, {})(party);
  Hold(SizeOf(request_));
}

void Call::Hold(std::size_t bytes) {
  budgets_.Hold(party_, bytes);
  held_ += bytes;
}

void Call::Release(std::size_t bytes) {
  budgets_.Release(party_, bytes);
  held_ -= bytes;
}

std::function<bool()> Call::MayGrow() {
  return [weak = weak_from_this()] {
    const auto self = weak.lock();
    if (self && !self->large_transfer_share_)
      self->large_transfer_share_ = self->budgets_.TakeLargeTransfer(self->party_);
    return self && self->large_transfer_share_;
  };
}

std::size_t SizeOf(const net::HttpHead& request) {
  std::size_t size = sizeof(Call) + request.target.size();
  for (const net::Header& header : request.headers) size += sizeof header + header.name.size() + header.value.size();
  return size;
}

void WriteRestRefusal(Call& call, const Refusal& refusal) {
  if (call.has_responded()) return;
  const RefusalKind& kind = refusal.kind();
  Json body = {{"code", kind.status}, {"message", refusal.what()}};
  if (kind.status == kUnreachable.status && !call.sandbox_id.empty()) body["sandboxId"] = call.sandbox_id;
  call.RespondJson(kind.status, body,
                   {kind.may_retry ? net::Header{"Retry-After", "1"} : net::Header{"Should-Retry", "false"}});
}

}  // namespace proofbox::gateway
