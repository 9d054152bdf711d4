#include "gateway/mcp/revisions.h"

#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"

namespace proofbox::gateway {
namespace {

constexpr const char* kRevisionHeader = "mcp-protocol-version";

// These names have dots, and so cannot be part of a path.
Json FromEnvelope(const Json& message, const char* name) {
  const Json& envelope = At(message, "params._meta");
  return envelope.is_object() ? envelope.value(Cat("io.modelcontextprotocol/", name), Json()) : Json();
}

Json Flaw(int code, const std::string& message) { return {{"code", code}, {"message", message}}; }

// A value that a header could not hold travels as =?base64?TEXT?=.
std::string DecodedHeader(const Call& call, const char* name) {
  constexpr std::string_view kStart = "=?base64?", kEnd = "?=";
  std::string value = call.Header(name);
  if (!value.starts_with(kStart) || !value.ends_with(kEnd) || value.size() < kStart.size() + kEnd.size()) return value;
  return DecodeBase64(value.substr(kStart.size(), value.size() - kStart.size() - kEnd.size())).value_or("");
}

}  // namespace

Json AllRevisions() {
  Json all = kHandshakeRevisions;
  all.insert(all.begin(), kStatelessRevision);
  return all;
}

bool IsStateless(const Call& call, const Json& message) {
  return call.Header(kRevisionHeader) == kStatelessRevision || !FromEnvelope(message, "protocolVersion").is_null();
}

Json FindFlaw(const Call& call, const Json& message) {
  const std::string revision = call.Header(kRevisionHeader), method = TextAt(message, "method");
  if (!revision.empty() && revision != kStatelessRevision && std::ranges::count(kHandshakeRevisions, revision) == 0) {
    Json flaw = Flaw(kUnsupportedRevision, Cat("protocol version ", Quote(revision), " is not supported"));
    flaw["data"] = {{"supported", AllRevisions()}, {"requested", revision}};
    return flaw;
  }
  if (method.empty() || TextAt(message, "jsonrpc") != "2.0")
    return Flaw(kInvalidRequest, "this takes one JSON-RPC 2.0 request, with a method");
  if (!IsStateless(call, message) || At(message, "id").is_null()) return nullptr;
  const Json stated = FromEnvelope(message, "protocolVersion");
  if (!stated.is_string() || FromEnvelope(message, "clientCapabilities").is_null())
    return Flaw(kInvalidParameters, "params._meta must have the protocol version and the client's capabilities");
  const auto is_repeated = [&call](const char* name) { return call.request().All(name).size() > 1; };
  if (stated != revision || revision != kStatelessRevision || call.Header("mcp-method") != method ||
      (method == "tools/call" && DecodedHeader(call, "mcp-name") != TextAt(message, "params.name")) ||
      std::ranges::any_of(std::array{kRevisionHeader, "mcp-method", "mcp-name"}, is_repeated))
    return Flaw(kHeaderMismatch,
                "MCP-Protocol-Version, Mcp-Method and Mcp-Name must each say, once, what the body does");
  return nullptr;
}

}  // namespace proofbox::gateway
