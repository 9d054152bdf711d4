#include "gateway/http/connect.h"

#include <nlohmann/json.hpp>

#include "gateway/limits.h"

namespace proofbox::gateway {
namespace {

constexpr std::size_t kPrefixSize = 5;
constexpr char kEndOfStream = 2;
constexpr const char* kStreamType = "application/connect+json";

Json ErrorOf(const Refusal& refusal) { return {{"code", refusal.kind().code}, {"message", refusal.what()}}; }

void WriteEnvelope(Call& call, std::string_view json, bool last) {
  const std::string bytes = Envelope(json, last);
  net::HttpPart part{.body = bytes, .last = last};
  if (!call.has_responded()) part.head = {.status = 200, .headers = {{"Content-Type", kStreamType}}};
  call.Write(std::move(part));
}

// The SDKs know a sandbox that has gone by a plain 502.
bool IsForProxy(const Call& call, const Refusal& refusal) {
  return refusal.kind().status == kUnreachable.status && !call.has_responded();
}

void WriteUnaryRefusal(Call& call, const Refusal& refusal) {
  if (IsForProxy(call, refusal)) return WriteRestRefusal(call, refusal);
  call.RespondJson(refusal.kind().status, ErrorOf(refusal));
}

void WriteStreamRefusal(Call& call, const Refusal& refusal) {
  if (IsForProxy(call, refusal)) return WriteRestRefusal(call, refusal);
  if (!refusal.kind().cuts_streams) WriteEnvelope(call, Dump({{"error", ErrorOf(refusal)}}), true);
}

}  // namespace

std::string Envelope(std::string_view json, bool ends_stream) {
  std::string bytes(1, ends_stream ? kEndOfStream : '\0');
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(json.size() >> shift);
  return bytes.append(json);
}

std::optional<std::string_view> TakeEnvelope(std::string_view& bytes) {
  if (bytes.size() < kPrefixSize) return std::nullopt;
  if (bytes[0] != 0) throw Refusal(kUnsupported, "a message of a request cannot have flags, or be compressed");
  std::size_t size = 0;
  for (const unsigned char byte : bytes.substr(1, kPrefixSize - 1)) size = size << 8 | byte;
  if (size > limit::kMessage) throw Refusal(kTooLarge, "a message can have at most ", limit::kMessage, " bytes");
  if (bytes.size() < kPrefixSize + size) return std::nullopt;
  const std::string_view message = bytes.substr(kPrefixSize, size);
  bytes.remove_prefix(kPrefixSize + size);
  return message;
}

void UseConnect(Call& call, bool streaming) {
  const char* type = streaming ? kStreamType : "application/json";
  const std::string coding = call.Header("content-encoding");
  if (call.request().method != "POST" || !Lowercase(call.Header("content-type")).starts_with(type) ||
      (!coding.empty() && coding != "identity"))
    throw Refusal(kUnsupported, "this takes an uncompressed POST of ", type);
  call.write_refusal = streaming ? WriteStreamRefusal : WriteUnaryRefusal;
}

Duration TimeoutOf(const Call& call) {
  constexpr std::uint64_t kLongest = Duration(24h * 365).count();
  const std::string written = call.Header("connect-timeout-ms");
  const auto milliseconds = written.empty() ? 0 : ParseUnsigned(written);
  if (!milliseconds) throw Refusal(kInvalid, "Connect-Timeout-Ms must be a whole number");
  return Duration(std::min(*milliseconds, kLongest));
}

Task<Json> ConnectStream::Read() {
  while (true) {
    std::string_view rest = std::string_view(received_).substr(taken_);
    if (const auto message = TakeEnvelope(rest)) {
      taken_ = received_.size() - rest.size();
      Json value = co_await call_.ParseMessage(std::string(*message));
      if (!value.is_object()) throw Refusal(kInvalid, "a message is not a JSON object");
      co_return value;
    }
    received_.erase(0, std::exchange(taken_, 0));
    const std::string_view piece = co_await call_.ReadSome();
    if (piece.empty() && !received_.empty()) throw Refusal(kInvalid, "the last message was cut short");
    if (piece.empty()) co_return nullptr;
    received_ += piece;
    call_.Hold(received_.size() - std::min(held_, received_.size()));
    held_ = std::max(held_, received_.size());
  }
}

void ConnectStream::Write(std::string_view json) {
  WriteEnvelope(call_, json, false);
  if (keepalive_message_.empty()) return;
  const std::uint64_t seconds = ParseUnsigned(call_.Header("keepalive-ping-interval")).value_or(50);
  keepalive_.Start(std::chrono::seconds(std::clamp<std::uint64_t>(seconds, 1, 3600)),
                   [this] { Write(keepalive_message_); });
}

Task<> ConnectStream::Send(std::string json) {
  Write(std::exchange(json, {}));
  co_await call_.AwaitSent();
}

void ConnectStream::KeepAliveWith(std::string json) { keepalive_message_ = std::move(json); }

void ConnectStream::Finish() { WriteEnvelope(call_, "{}", true); }

}  // namespace proofbox::gateway
