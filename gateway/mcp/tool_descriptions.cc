#include <nlohmann/json.hpp>

#include "gateway/mcp/tools.h"

namespace proofbox::gateway {
namespace {

// Every tool but the first takes `sandbox_id` too.
constexpr const char* kToolDescriptions = R"json([
  {"name": "create_sandbox",
   "description": "Make an isolated Linux sandbox. It reaches only the hosts that its template's policy allows, and is deleted at its timeout.",
   "annotations": {"destructiveHint": false},
   "inputSchema": {"properties": {
     "template": {"type": "string", "description": "The pool to take it from. Needed if there are several and none is called base."},
     "timeout_seconds": {"type": "integer", "minimum": 1, "description": "How long it lives. The default is 900."},
     "allow_internet_access": {"type": "boolean", "description": "False leaves it no network at all."}}}},
  {"name": "run_command",
   "description": "Run a bash command and wait for it. Gives its exit code, and the last 64 KiB of each of its streams.",
   "inputSchema": {"required": ["command"], "properties": {
     "command": {"type": "string"},
     "cwd": {"type": "string", "description": "The working folder."},
     "timeout_seconds": {"type": "integer", "minimum": 1, "maximum": 3600, "description": "When it is killed. The default is 60."}}}},
  {"name": "read_file",
   "description": "Read a file of up to 1 MiB. One that is not UTF-8 comes as base64.",
   "annotations": {"readOnlyHint": true},
   "inputSchema": {"required": ["path"], "properties": {"path": {"type": "string", "description": "Absolute, or from the folder that commands start in."}}}},
  {"name": "write_file",
   "description": "Write a file, and make its folders. It replaces one that is there.",
   "inputSchema": {"required": ["path", "content"], "properties": {
     "path": {"type": "string", "description": "Absolute, or from the folder that commands start in."},
     "content": {"type": "string"},
     "encoding": {"type": "string", "enum": ["utf-8", "base64"]}}}},
  {"name": "list_files",
   "description": "List a folder.",
   "annotations": {"readOnlyHint": true},
   "inputSchema": {"properties": {
     "path": {"type": "string", "description": "The default is the folder that commands start in."},
     "depth": {"type": "integer", "minimum": 1, "maximum": 32}}}},
  {"name": "get_evidence",
   "description": "Show whether the sandbox is contained, and the result of each test of that.",
   "annotations": {"readOnlyHint": true},
   "inputSchema": {"properties": {}}},
  {"name": "list_denials",
   "description": "Show the sandbox's latest network requests that its policy denied, and why. `gaps` says what may be missing.",
   "annotations": {"readOnlyHint": true},
   "inputSchema": {"properties": {}}},
  {"name": "delete_sandbox",
   "description": "Delete the sandbox, with all its files and processes.",
   "inputSchema": {"properties": {}}}
])json";

}  // namespace

Json DescribeMcpTools(const ApiKey& key) {
  Json tools = Json::parse(kToolDescriptions);
  for (Json& tool : tools) {
    Json& schema = tool["inputSchema"];
    schema["type"] = "object";
    schema["additionalProperties"] = false;
    if (&tool == &tools[0]) {
      schema["properties"]["template"]["enum"] = key.pools;
    } else {
      schema["properties"]["sandbox_id"] = {{"type", "string"}, {"description", "From create_sandbox."}};
      schema["required"].push_back("sandbox_id");
    }
  }
  return tools;
}

}  // namespace proofbox::gateway
