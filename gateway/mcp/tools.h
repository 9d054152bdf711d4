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
};

struct McpTool {
  std::string_view name;
  // Gives a JSON object, or throws a Refusal.
  Task<Json> (*run)(ToolCall& in);
};

std::span<const McpTool> McpTools();

// What `tools/list` says of them.
Json DescribeMcpTools(const ApiKey& key);

}  // namespace proofbox::gateway
