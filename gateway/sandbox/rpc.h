#pragma once

#include <span>

#include "gateway/http/connect.h"
#include "gateway/sandbox/runner.h"

namespace proofbox::gateway {

// A call for commands or files, which has been admitted into its Sandbox.
struct SandboxCall {
  Context& context;
  Call& call;
  SandboxPtr sandbox;
  std::string user;

  Task<Runner> ConnectToRunner() const { return Runner::Connect(context, call, sandbox, user); }
};

// A method of E2B's services. It is unary, streams, or is unary with a long reply, which it gives as text.
struct RpcMethod {
  std::string_view path;
  Task<Json> (*answer)(const SandboxCall& in, const Json& request) = nullptr;
  Task<> (*stream)(const SandboxCall& in, ConnectStream& stream) = nullptr;
  Task<std::string> (*answer_at_length)(const SandboxCall& in, const Json& request) = nullptr;
};

std::span<const RpcMethod> ProcessMethods();
std::span<const RpcMethod> FilesystemMethods();
std::span<const RpcMethod> WatchMethods();

// A file's entry as the runner prints it, in E2B's form.
Json EntryOf(const Json& file);

// The one message of a call whose response streams.
Task<Json> ReadOnlyMessage(ConnectStream& stream);

// What the SDKs send to port 49983: those methods, /files and /health. `id` is empty if the request names no Sandbox.
Task<> ServeCommandsPort(Context& context, Call& call, std::string id);

}  // namespace proofbox::gateway
