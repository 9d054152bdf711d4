#include "gateway/sandbox/rpc.h"

#include <nlohmann/json.hpp>

#include "gateway/access.h"
#include "gateway/http/query.h"
#include "gateway/lifecycle/changes.h"
#include "gateway/lifecycle/pause.h"
#include "gateway/sandbox/transfers.h"
#include "lib/base/crypto.h"

namespace proofbox::gateway {
namespace {

const RpcMethod* FindMethod(std::string_view path) {
  for (const std::span<const RpcMethod> service : {ProcessMethods(), FilesystemMethods(), WatchMethods()}) {
    if (const auto found = std::ranges::find(service, path, &RpcMethod::path); found != service.end()) return &*found;
  }
  return nullptr;
}

std::string UserOf(const Call& call, const StringMap& query) {
  constexpr std::string_view kBasic = "Basic ";
  const std::string authorization = call.Header("authorization");
  if (query.contains("username") || !authorization.starts_with(kBasic)) return ValueOf(query, "username");
  const auto pair = DecodeBase64(authorization.substr(kBasic.size()));
  if (!pair) throw Refusal(kInvalid, "the Authorization header is not valid base64");
  return pair->substr(0, pair->find(':'));
}

Task<SandboxPtr> Authenticate(Context& context, Call& call, std::string id, bool is_signed) {
  if (is_signed) return FindForSignature(context, call, std::move(id));
  const auto uid = context.tokens.Check(TokenUse::kCommands, id, call.Header("x-access-token"));
  if (!uid) throw Refusal(kUnauthenticated, "X-Access-Token is missing, or is not this sandbox's");
  // The SDKs ask this just after a kill, which the watch may not have shown yet.
  return FindForToken(context, call, std::move(id), *uid, call.path() == "/health");
}

// A page of any origin may use a token or a signed URL that it has. Nothing here goes by cookies.
void AllowAnyOrigin(Call& call) {
  call.common_headers = {{"Access-Control-Allow-Origin", "*"}, {"Access-Control-Expose-Headers", "*"}};
  if (call.request().method != "OPTIONS") return;
  call.Respond(204, {{"Access-Control-Allow-Methods", "GET, POST"},
                     {"Access-Control-Allow-Headers", "*, Authorization"},
                     {"Access-Control-Max-Age", "7200"}});
}

// `isRunning` takes a 502 for no.
void AnswerHealth(Call& call, const ServedSandbox& sandbox) {
  call.topic.pool = PoolOf(sandbox);
  if (AccountOf(sandbox).standing != Standing::kServing) throw Refusal(kUnreachable, RefusalFor(sandbox).what());
  call.Respond(204);
}

}  // namespace

Task<Json> ReadOnlyMessage(ConnectStream& stream) {
  Json message = co_await stream.Read();
  const Json more = co_await stream.Read();
  if (message.is_null() || !more.is_null()) throw Refusal(kInvalid, "this takes exactly one message");
  co_return message;
}

Task<> ServeCommandsPort(Context& context, Call& call, std::string id) {
  AllowAnyOrigin(call);
  if (call.has_responded()) co_return;
  const RpcMethod* method = FindMethod(call.path());
  if (method != nullptr) {
    UseConnect(call, method->stream != nullptr);
    const Duration timeout = TimeoutOf(call);
    call.patience =
        std::clamp(timeout > 0ms ? timeout : limit::kLongestPatience, limit::kSilentRunner, limit::kLongestPatience);
  }
  const StringMap query = ParseQuery(call.query());
  const bool is_transfer = call.path() == "/files";
  SandboxPtr sandbox = co_await Authenticate(context, call, id, is_transfer && query.contains("signature"));
  if (call.path() == "/health") co_return AnswerHealth(call, *sandbox);
  sandbox = co_await WakeOrAwait(context, sandbox);
  co_await TellOfLoss(context, sandbox);
  AdmitInto(context, call, sandbox, [&context, sandbox] { return context.directory.OwnerOf(sandbox->id) != nullptr; });

  const SandboxCall in{context, call, sandbox, UserOf(call, query)};
  if (is_transfer) {
    co_await Transfer(in, ValueOf(query, "path"));
  } else if (method == nullptr) {
    throw Refusal(kUnsupported, "Proofbox does not support ", Quote(call.path()), " in a sandbox");
  } else if (method->stream != nullptr) {
    ConnectStream stream(context.loop, call);
    co_await method->stream(in, stream);
    stream.Finish();
  } else if (method->answer_at_length != nullptr) {
    const Json request = co_await call.ReadJson();
    std::string reply = co_await method->answer_at_length(in, request);
    call.subscription.reset();
    co_await call.RespondAtLength(200, std::move(reply));
  } else {
    const Json request = co_await call.ReadJson();
    const Json reply = co_await method->answer(in, request);
    call.RespondJson(200, reply);
  }
}

}  // namespace proofbox::gateway
