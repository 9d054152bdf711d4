#include "gateway/mcp/tools.h"

#include <nlohmann/json.hpp>

#include "gateway/access.h"
#include "gateway/lifecycle/changes.h"
#include "gateway/lifecycle/create.h"
#include "gateway/lifecycle/describe.h"
#include "gateway/lifecycle/pause.h"
#include "gateway/limits.h"
#include "gateway/mcp/denials.h"
#include "gateway/sandbox/transfers.h"
#include "lib/base/crypto.h"
#include "lib/kube/proofbox_resources.h"

namespace proofbox::gateway {
namespace {

// What a model is given must fit its context.
constexpr std::size_t kMostOutput = 64 << 10, kLargestFile = 1 << 20;

// After the tool has read its other arguments.
Task<SandboxPtr> GetSandbox(ToolCall& in) {
  std::string id = in.arguments.RequiredText("sandbox_id");
  in.arguments.RefuseOthers();
  return GetOwnedSandbox(in.context, in.key, std::move(id));
}

Task<SandboxPtr> EnterSandbox(ToolCall& in) {
  SandboxPtr sandbox = co_await GetSandbox(in);
  sandbox = co_await WakeOrAwait(in.context, sandbox);
  co_await TellOfLoss(in.context, sandbox);
  AdmitInto(in.context, in.call, sandbox,
            [&directory = in.context.directory, id = sandbox->id] { return directory.OwnerOf(id) != nullptr; });
  co_return sandbox;
}

Task<Runner> ConnectToRunner(ToolCall& in) {
  const SandboxPtr sandbox = co_await EnterSandbox(in);
  co_return co_await Runner::Connect(in.context, in.call, sandbox);
}

Task<std::string> Create(ToolCall& in) {
  Json body = Json::object();
  if (in.key->pools.size() == 1) body["templateID"] = *in.key->pools.begin();
  if (in.arguments.Has("template")) body["templateID"] = in.arguments.Text("template");
  if (const auto seconds = in.arguments.Integer("timeout_seconds", 1, INT32_MAX)) body["timeout"] = *seconds;
  if (const auto allowed = in.arguments.Flag("allow_internet_access")) body["allow_internet_access"] = *allowed;
  in.arguments.RefuseOthers();
  const CreateRequest request{in.key, body, 15min};
  const SandboxPtr sandbox = co_await CreateSandbox(in.context, in.call, request);
  Json result;
  result["sandbox_id"] = sandbox->id;
  result["ends_at"] = Describe(*sandbox)["endAt"];
  co_return Dump(result);
}

// The end of a stream, and how much came before it.
struct Tail {
  std::string text;
  std::uint64_t dropped = 0;

  void Add(std::string_view data) {
    text += data;
    const std::size_t excess = text.size() - std::min(text.size(), kMostOutput);
    text.erase(0, excess);
    dropped += excess;
  }
};

Json ResultOf(const protocol::Ended& ended, const Tail& output, const Tail& errors) {
  Json result = {
      {"exit_code", ended.exit_code}, {"timed_out", ended.timed_out}, {"stdout", output.text}, {"stderr", errors.text}};
  if (output.dropped > 0) result["stdout_bytes_dropped"] = output.dropped;
  if (errors.dropped > 0) result["stderr_bytes_dropped"] = errors.dropped;
  return result;
}

protocol::Start ReadCommand(Fields& arguments) {
  return {.command = {"/bin/bash", "-l", "-c", arguments.RequiredText("command")},
          .folder = arguments.Text("cwd"),
          .timeout_ms = 1000 * arguments.Integer("timeout_seconds", 1, 3600).value_or(60)};
}

Task<std::string> RunCommand(ToolCall& in) {
  protocol::Start start = ReadCommand(in.arguments);
  Runner runner = co_await ConnectToRunner(in);
  if (!start.folder.empty()) start.folder = runner.Resolve(start.folder);
  runner.SetTimeLimit(Duration(start.timeout_ms) + limit::kSilentRunner);
  runner.Send(start);
  runner.KillWhenDropped(in.is_cancelled);
  co_await runner.Expect<protocol::Started>();
  Tail output, errors;
  while (true) {
    const protocol::Message message = co_await runner.Next();
    if (const auto* ended = std::get_if<protocol::Ended>(&message)) co_return Dump(ResultOf(*ended, output, errors));
    const auto* piece = std::get_if<protocol::Output>(&message);
    if (piece == nullptr) throw Runner::Nonsense();
    (piece->is_stderr ? errors : output).Add(piece->data);
    co_await in.call.AwaitTurn();
  }
}

Task<std::string> ReadFile(ToolCall& in) {
  const std::string path = in.arguments.RequiredText("path");
  Runner runner = co_await ConnectToRunner(in);
  const protocol::FileCall read{protocol::FileOperation::kRead, runner.Resolve(path)};
  co_await runner.StartFileCall(read);
  std::string bytes = co_await runner.FinishFileCall(kLargestFile);
  const std::size_t size = bytes.size();
  std::function<std::string()> print = [content = std::move(bytes)] {
    const bool is_text = Json::parse(Dump(content)) == content;  // Dump replaces what is not UTF-8
    return Dump({{"encoding", is_text ? "utf-8" : "base64"}, {"content", is_text ? content : EncodeBase64(content)}});
  };
  co_return co_await in.call.Compute(size, std::move(print));
}

Task<std::string> WriteFile(ToolCall& in) {
  const std::string path = in.arguments.RequiredText("path"), encoding = in.arguments.Text("encoding");
  if (!in.arguments.Has("content")) throw Refusal(kInvalid, "content is required");
  if (!encoding.empty() && encoding != "utf-8" && encoding != "base64")
    throw Refusal(kInvalid, "encoding must be utf-8 or base64");
  Result<std::string> content = in.arguments.Text("content");
  if (encoding == "base64") {
    std::function<Result<std::string>()> decode = std::bind_front(DecodeBase64, *content);
    content = co_await in.call.Compute(content->size(), std::move(decode));
  }
  if (!content) throw Refusal(kInvalid, "content is not valid base64");
  const SandboxPtr sandbox = co_await EnterSandbox(in);
  const SandboxCall inside{in.context, in.call, sandbox};
  FileWriter file = co_await FileWriter::Open(inside, path);
  co_await file.Write(*content);
  const std::string whole_path = co_await file.Close();
  Json result;
  result["path"] = whole_path;
  result["size"] = content->size();
  co_return Dump(result);
}

std::string PrintOutline(Json files) {
  for (Json& file : files)
    file = {{"path", TextAt(file, "path")}, {"kind", TextAt(file, "kind")}, {"size", IntegerAt(file, "size")}};
  return Cat(R"({"entries":)", Dump(files), "}");
}

Task<std::string> ListFiles(ToolCall& in) {
  protocol::FileCall list{.operation = protocol::FileOperation::kList,
                          .path = in.arguments.Text("path"),
                          .depth = static_cast<int>(in.arguments.Integer("depth", 1, 32).value_or(1))};
  Runner runner = co_await ConnectToRunner(in);
  list.path = runner.Resolve(list.path);
  co_return co_await RunFileCallAtLength(runner, in.call, list, PrintOutline);
}

Task<std::string> GetEvidence(ToolCall& in) {
  const SandboxPtr sandbox = co_await GetSandbox(in);
  const Condition* contained = FindCondition(sandbox->status.conditions, kContained);
  Json result;
  result["contained"] = NameOf(contained != nullptr ? contained->status : Truth::kUnknown);
  result["message"] = contained != nullptr ? contained->cause->message : "The operator has not seen it yet.";
  if (sandbox->status.evidence) result["checks"] = ToJson(sandbox->status.evidence->Open())["checks"];
  co_return Dump(result);
}

Task<std::string> ListDenials(ToolCall& in) {
  const SandboxPtr sandbox = co_await GetSandbox(in);
  const Json denials = co_await ReadDenials(in.context, in.call, sandbox);
  co_return Dump(denials);
}

Task<std::string> Delete(ToolCall& in) {
  const SandboxPtr sandbox = co_await GetSandbox(in);
  co_await in.context.api.Delete(kSandboxes, sandbox->meta.key);
  Json result;
  result["deleted"] = sandbox->id;
  co_return Dump(result);
}

constexpr auto kTools = std::to_array<McpTool>({{"create_sandbox", Create},
                                                {"run_command", RunCommand},
                                                {"read_file", ReadFile},
                                                {"write_file", WriteFile},
                                                {"list_files", ListFiles},
                                                {"get_evidence", GetEvidence},
                                                {"list_denials", ListDenials},
                                                {"delete_sandbox", Delete}});

}  // namespace

std::span<const McpTool> McpTools() { return kTools; }

}  // namespace proofbox::gateway
