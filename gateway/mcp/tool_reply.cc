#include "gateway/mcp/tool_reply.h"

#include <nlohmann/json.hpp>

namespace proofbox::gateway {
namespace {

constexpr Duration kFirstProgress = 1s, kBetweenProgress = 5s;

std::string AsEvent(std::string_view json) { return Cat("event: message\ndata: ", json, "\n\n"); }

std::string ContentOf(const std::string& text) { return Cat(R"("content":[{"type":"text","text":)", Dump(text), "}]"); }

}  // namespace

ToolReply::ToolReply(io::Loop& loop, Call& call, const Json& request, bool is_stateless)
    : call_(call),
      start_(Cat(R"({"jsonrpc":"2.0","id":)", Dump(At(request, "id")), R"(,"result":{)",
                 is_stateless ? R"("resultType":"complete",)" : "")),
      progress_token_(Dump(At(request, "params._meta.progressToken"))),
      progress_(loop) {
  if (Lowercase(Join(call.request().All("accept"), ",")).find("text/event-stream") != std::string::npos)
    progress_.Start(kFirstProgress, [this] { ReportProgress(); });
}

void ToolReply::ReportProgress() {
  const std::string event =
      progress_token_ == "null"
          ? ": working\n\n"
          : AsEvent(Cat(R"({"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":)",
                        progress_token_, R"(,"progress":)", Since(began_) / 1s, "}}"));
  net::HttpPart part{.body = event};
  if (!call_.has_responded())
    part.head = {
        .status = 200,
        .headers = {{"Content-Type", "text/event-stream"}, {"Cache-Control", "no-store"}, {"X-Accel-Buffering", "no"}}};
  call_.Write(std::move(part));
  progress_.Start(kBetweenProgress, [this] { ReportProgress(); });
}

Task<> ToolReply::Succeed(std::string json) {
  progress_.Cancel();
  const std::size_t size = json.size();
  std::function<std::string()> print = [start = start_, result = std::move(json), streams = call_.has_responded()] {
    std::string answer = Cat(start, ContentOf(result), R"(,"isError":false,"structuredContent":)", result, "}}");
    return streams ? AsEvent(answer) : answer;
  };
  std::string body = co_await call_.Compute(size, std::move(print));
  if (call_.has_responded()) {
    call_.Hold(body.size());
    co_await call_.WriteAtLength(std::move(body), true);
  } else {
    co_await call_.RespondAtLength(200, std::move(body));
  }
}

void ToolReply::Fail(const std::string& why) {
  progress_.Cancel();
  const std::string answer = Cat(start_, ContentOf(why), R"(,"isError":true}})");
  call_.has_responded() ? call_.Write({.body = AsEvent(answer), .last = true})
                        : call_.Respond(200, {{"Content-Type", "application/json"}}, answer);
}

void ToolReply::EndWithoutAnswer() {
  progress_.Cancel();
  call_.has_responded() ? call_.Write({.last = true}) : call_.Respond(202);
}

}  // namespace proofbox::gateway
