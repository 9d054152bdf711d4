// The unary methods of E2B's service filesystem.Filesystem, but for watches.

#include <filesystem>
#include <nlohmann/json.hpp>

#include "gateway/http/fields.h"
#include "gateway/sandbox/rpc.h"

namespace proofbox::gateway {
namespace {

using Operation = protocol::FileOperation;

// As `ls -l` shows them.
std::string PermissionsOf(const std::string& kind, std::int64_t mode) {
  std::string shown = Cat(kind == "folder" ? "d" : kind == "link" ? "L" : "-", "rwxrwxrwx");
  for (std::size_t place = 1; place < shown.size(); ++place) {
    if ((mode & (01000 >> place)) == 0) shown[place] = '-';
  }
  return shown;
}

Task<Json> Run(const SandboxCall& in, protocol::FileCall request) {
  Runner runner = co_await in.ConnectToRunner();
  request.path = runner.Resolve(request.path);
  if (request.operation == Operation::kMove) request.destination = runner.Resolve(request.destination);
  co_return co_await RunFileCall(runner, std::move(request));
}

Task<Json> RunForEntry(const SandboxCall& in, protocol::FileCall request) {
  const Json files = co_await Run(in, std::move(request));
  if (files.size() != 1) throw Runner::Nonsense();
  Json reply;
  reply["entry"] = EntryOf(files[0]);
  co_return reply;
}

protocol::FileCall ReadCall(Operation operation, const Json& message) {
  Fields request(message);
  const bool moves = operation == Operation::kMove;
  // An empty path means the working folder, which nobody means to remove.
  protocol::FileCall call{operation, moves || operation == Operation::kRemove
                                         ? request.RequiredText(moves ? "source" : "path")
                                         : request.Text("path")};
  if (moves) call.destination = request.RequiredText("destination");
  if (operation == Operation::kList)
    call.depth = static_cast<int>(std::max<std::int64_t>(request.Integer("depth", 0, INT32_MAX).value_or(1), 1));
  request.RefuseOthers();
  return call;
}

template <Operation kOperation>
Task<Json> AnswerWithEntry(const SandboxCall& in, const Json& message) {
  return RunForEntry(in, ReadCall(kOperation, message));
}

std::string PrintListing(Json files) {
  std::sort(files.begin(), files.end(), [](const Json& a, const Json& b) { return At(a, "path") < At(b, "path"); });
  for (Json& file : files) file = EntryOf(file);
  return Cat(R"({"entries":)", Dump(files), "}");
}

Task<std::string> ListFolder(const SandboxCall& in, const Json& message) {
  protocol::FileCall list = ReadCall(Operation::kList, message);
  Runner runner = co_await in.ConnectToRunner();
  list.path = runner.Resolve(list.path);
  co_return co_await RunFileCallAtLength(runner, in.call, list, PrintListing);
}

// Removing what is not there succeeds, as the SDKs' users expect.
Task<Json> Remove(const SandboxCall& in, const Json& message) {
  try {
    co_await Run(in, ReadCall(Operation::kRemove, message));
  } catch (const Refusal& refusal) {
    if (refusal.kind().status != kNotFound.status) throw;
  }
  co_return Json::object();
}

constexpr auto kFilesystemMethods =
    std::to_array<RpcMethod>({{"/filesystem.Filesystem/Stat", AnswerWithEntry<Operation::kStat>},
                              {"/filesystem.Filesystem/MakeDir", AnswerWithEntry<Operation::kMakeFolder>},
                              {"/filesystem.Filesystem/Move", AnswerWithEntry<Operation::kMove>},
                              {"/filesystem.Filesystem/ListDir", nullptr, nullptr, ListFolder},
                              {"/filesystem.Filesystem/Remove", Remove}});

}  // namespace

Json EntryOf(const Json& file) {
  const std::string path = TextAt(file, "path"), kind = TextAt(file, "kind");
  const std::string followed = file.contains("target_kind") ? TextAt(file, "target_kind") : kind;
  const std::int64_t mode = IntegerAt(file, "mode") & 07777;
  Json entry = {{"name", std::filesystem::path(path).filename()},
                {"type", followed == "folder" ? "FILE_TYPE_DIRECTORY" : "FILE_TYPE_FILE"},
                {"path", path},
                {"size", Cat(IntegerAt(file, "size"))},
                {"mode", mode},
                {"permissions", PermissionsOf(kind, mode)},
                {"owner", TextAt(file, "user_name")},
                {"group", TextAt(file, "group_name")},
                {"modifiedTime", FormatTime(FromUnixTime(IntegerAt(file, "modified")))}};
  // Not `isSymlink`: an SDK that does not know a member may refuse the whole reply.
  if (kind == "link") {
    const std::filesystem::path written = std::filesystem::path(path).parent_path() / TextAt(file, "target");
    entry["symlinkTarget"] =
        file.contains("target_path") ? TextAt(file, "target_path") : written.lexically_normal().string();
  }
  for (const auto& [name, value] : file.items()) {
    if (name.starts_with(protocol::kMetadataPrefix) && value.is_string())
      entry["metadata"][name.substr(protocol::kMetadataPrefix.size())] = value;
  }
  return entry;
}

std::span<const RpcMethod> FilesystemMethods() { return kFilesystemMethods; }

}  // namespace proofbox::gateway
