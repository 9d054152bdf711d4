#pragma once

#include <optional>

#include "gateway/http/call.h"

// What the revisions of MCP ask of a request over HTTP, and how they differ.
namespace proofbox::gateway {

// It has no handshake: each request says what its client speaks, and a client cancels one by closing its stream.
inline constexpr std::string_view kStatelessRevision = "2026-07-28";
inline constexpr auto kHandshakeRevisions = std::to_array<std::string_view>({"2025-11-25", "2025-06-18", "2025-03-26"});

// JSON-RPC's codes, and MCP's own.
inline constexpr int kInvalidRequest = -32600, kMethodNotFound = -32601, kInvalidParameters = -32602,
                     kHeaderMismatch = -32020, kUnsupportedRevision = -32022;

bool IsStateless(const Call& call, const Json& message);

// The JSON-RPC error for a request whose headers and body do not fit each other or a revision. Null if they do.
Json FindFlaw(const Call& call, const Json& message);

Json AllRevisions();

}  // namespace proofbox::gateway
