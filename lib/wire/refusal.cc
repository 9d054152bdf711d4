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

std::string Refusal::Body() const {
  Json fields = {{"error", kind.error}, {"reason", reason}};
  if (!request.empty()) fields["request"] = request;
  if (!policy.empty()) fields["policy"] = policy;
  return Dump(fields) + "\n";
}

std::string Refusal::ProxyStatus() const {
  return Cat("proofbox; error=", kind.error, "; details=", HeaderString(reason));
}

void Refuse(io::Stream& client, const Refusal& refusal) {
  const std::string body = refusal.Body();
  client.Write(Cat("HTTP/1.1 ", refusal.kind.status, "\r\nProxy-Status: ", refusal.ProxyStatus(),
                   "\r\nContent-Type: application/json\r\nContent-Length: ", body.size(),
                   "\r\nConnection: close\r\n\r\n", refusal.request.starts_with("HEAD ") ? "" : body));
  client.Finish();
}

}  // namespace proofbox::wire
