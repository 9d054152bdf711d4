#include "gateway/sandbox/guard_link.h"

#include "lib/base/units.h"
#include "lib/net/shared_key_tls.h"
#include "lib/wire/inbound.h"

namespace proofbox::gateway {
namespace {

constexpr Duration kTimeToDial = 5s, kTimeToConnect = 30s;

Task<Result<std::string>> ReadLine(io::Stream& stream) {
  const io::Future<Result<std::string>> line;
  stream.ReadUntil("\n", wire::kLongestInboundLine, line.Setter());
  co_return co_await line;
}

Refusal GuardDoesNotAnswer(const ServedSandbox& sandbox, std::string_view why) {
  return Refusal(kUnreachable, "the guard of sandbox ", sandbox.id, " does not answer: ", why);
}

// Gives nothing if the connection ended first. A guard drops those that take long, or come while it has many under way.
Task<std::optional<GuardsAnswer>> TryOnce(Context& context, const ServedSandbox& sandbox, const std::string& target) {
  const auto address = IpAddress::Parse(sandbox.status.pod_ips.at(0));
  if (!address) throw GuardDoesNotAnswer(sandbox, "its status has no address");
  const io::Future<Result<io::StreamPtr>> dialling;
  io::Dial(context.loop, {*address, wire::kInboundPort}, kTimeToDial, dialling.Setter());
  const Result<io::StreamPtr> dialled = co_await dialling;
  if (!dialled) throw GuardDoesNotAnswer(sandbox, dialled.error());
  const OwnedStream stream = CloseWhenDropped(*dialled);
  stream->CloseAfter(kTimeToConnect);
  const Result<std::string> greeting = co_await ReadLine(*stream);
  if (!greeting) co_return std::nullopt;
  if (!greeting->starts_with(wire::kInboundGreeting))
    throw GuardDoesNotAnswer(sandbox, "something else has its address");

  const io::Future<tl::expected<void, net::TlsFailure>> handshake;
  net::ConnectWithKey(*dialled, "gateway",
                      context.tokens.KeyOfGuard(sandbox, greeting->substr(wire::kInboundGreeting.size())),
                      handshake.Setter());
  const auto secured = co_await handshake;
  if (!secured && secured.error().was_cut_off) co_return std::nullopt;
  if (!secured) throw GuardDoesNotAnswer(sandbox, "the pod at its address does not have its key");
  stream->Write(target + "\n");
  const Result<std::string> line = co_await ReadLine(*stream);
  if (!line) co_return std::nullopt;
  stream->CancelDeadline();
  const GuardsAnswer answer = *line == wire::kInboundAccepted ? GuardsAnswer(stream) : Fail(Quote(*line));
  co_return answer;
}

}  // namespace

OwnedStream CloseWhenDropped(const io::StreamPtr& stream) {
  return {stream.get(), [stream](io::Stream* /*same*/) { stream->Close(); }};
}

Refusal TooSlow(const Call& call, std::string_view who) {
  return Refusal(kInterrupted, "the sandbox's ", who, " has not answered in ", FormatDuration(call.patience),
                 ". Its pod may be short of processor time or memory.");
}

Task<GuardsAnswer> ConnectThroughGuard(Context& context, Call& call, SandboxPtr sandbox, std::string target) {
  io::Timer patience(context.loop);
  patience.Start(call.patience, [&call] { call.Interrupt(TooSlow(call, "guard")); });
  const io::QuotaShare slot = co_await context.handshakes.Take(sandbox->status.pod_uid);
  // Nothing has reached the target yet, so it is safe to try again.
  for (int tries = 0;; ++tries) {
    if (const std::optional<GuardsAnswer> answer = co_await TryOnce(context, *sandbox, target)) {
      if (*answer) (**answer)->AskBeforeGrowing(call.MayGrow());
      co_return *answer;
    }
    co_await io::Sleep(context.loop, Backoff(tries, 50ms, 2s));
  }
}

}  // namespace proofbox::gateway
