#pragma once

#include <span>

#include "gateway/context.h"
#include "gateway/http/fields.h"

namespace proofbox::gateway {

struct ToolCall {
  Context& context;
  Call& call;
  ApiKeyPtr key;
  Fields arguments;
  // Asked when the call is dropped. Under the older revisions, a lost connection is no cancellation.
  std::function<bool()> is_cancelled;
};

struct McpTool {
  std::string_view name;
  // Gives the text of a JSON object, or throws a Refusal.
  Task<std::string> (*run)(ToolCall& in);
};

std::span<const McpTool> McpTools();

// What `tools/list` says of them.
Json DescribeMcpTools(const ApiKey& key);

}  // namespace proofbox::gateway
