#include "lib/wire/refusal.h"

#include <nlohmann/json.hpp>

#include "lib/base/json.h"

namespace proofbox::wire {
namespace {

// A structured header's string: printable ASCII, with quotes and backslashes escaped.
std::string HeaderString(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    out += c >= ' ' && c <= '~' ? c : '?';
  }
  return out + "\"";
}

}  // namespace

void Refuse(io::Stream& client, const Refusal& refusal) {
  Json fields = {{"error", refusal.kind.error}, {"reason", refusal.reason}};
  if (!refusal.request.empty()) fields["request"] = refusal.request;
  if (!refusal.policy.empty()) fields["policy"] = refusal.policy;
  const std::string body = Dump(fields) + "\n";
  client.Write(Cat("HTTP/1.1 ", refusal.kind.status, "\r\nProxy-Status: proofbox; error=", refusal.kind.error,
                   "; details=", HeaderString(refusal.reason), "\r\nContent-Type: application/json\r\nContent-Length: ",
                   body.size(), "\r\nConnection: close\r\n\r\n", refusal.request.starts_with("HEAD ") ? "" : body));
  client.Finish();
}

}  // namespace proofbox::wire
