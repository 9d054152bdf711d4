#include "gateway/mcp/server.h"

#include <nlohmann/json.hpp>

#include "gateway/access.h"
#include "gateway/mcp/tools.h"
#include "lib/base/version.h"

namespace proofbox::gateway {
namespace {

constexpr auto kVersions = std::to_array<std::string_view>({"2025-11-25", "2025-06-18", "2025-03-26"});
constexpr int kInvalidRequest = -32600, kMethodNotFound = -32601, kInvalidParameters = -32602;

Json Failure(int code, const std::string& message) { return {{"error", {{"code", code}, {"message", message}}}}; }
Json Success(const Json& result) { return {{"result", result}}; }

Json Introduce(const std::string& wanted_version) {
  return {{"protocolVersion",
           std::ranges::count(kVersions, wanted_version) > 0 ? wanted_version : std::string(kVersions[0])},
          {"capabilities", {{"tools", Json::object()}}},
          {"serverInfo", {{"name", "proofbox"}, {"version", Version()}}}};
}

Json ToolResult(const std::string& text, const Json& structured) {
  Json result = {{"content", Json::array({{{"type", "text"}, {"text", text}}})}, {"isError", structured.is_null()}};
  if (!structured.is_null()) result["structuredContent"] = structured;
  return Success(result);
}

// A tool's failure is a result, so that the model sees it.
Task<Json> CallTool(Context& context, Call& call, ApiKeyPtr key, const Json& parameters) {
  const std::string name = TextAt(parameters, "name");
  const auto tool = std::ranges::find(McpTools(), name, &McpTool::name);
  if (tool == McpTools().end()) co_return Failure(kInvalidParameters, "there is no tool " + Quote(name));
  try {
    ToolCall in{context, call, key, Fields(At(parameters, "arguments"))};
    const Json result = co_await tool->run(in);
    co_return ToolResult(Dump(result), result);
  } catch (const Refusal& refusal) {
    co_return ToolResult(refusal.what(), nullptr);
  }
}

Json AnswerAtOnce(const ApiKey& key, const std::string& method, const Json& parameters) {
  if (method == "initialize") return Success(Introduce(TextAt(parameters, "protocolVersion")));
  if (method == "ping") return Success(Json::object());
  if (method == "tools/list") return Success({{"tools", DescribeMcpTools(key)}});
  if (method.empty()) return Failure(kInvalidRequest, "this takes one JSON-RPC 2.0 request, with a method");
  return Failure(kMethodNotFound, "there is no method " + Quote(method));
}

}  // namespace

Task<> ServeMcp(Context& context, Call& call) {
  const ApiKeyPtr key = AuthenticateKey(context, call);
  if (call.request().method != "POST")
    throw Refusal(kWrongMethod, "/mcp has no sessions or stream of its own, and takes only POST");
  const Json message = co_await call.ReadJson();
  const std::string method = TextAt(message, "method");
  const Json& id = At(message, "id");
  if (!method.empty() && id.is_null()) co_return call.Respond(202);  // a notification

  Json reply;
  if (method == "tools/call") {
    reply = co_await CallTool(context, call, key, At(message, "params"));
  } else {
    reply = AnswerAtOnce(*key, method, At(message, "params"));
  }
  reply["jsonrpc"] = "2.0";
  reply["id"] = id;
  call.RespondJson(method.empty() ? 400 : 200, reply);
}

}  // namespace proofbox::gateway
