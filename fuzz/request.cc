// Requests to the proxy, CONNECT and its target among them, in two pieces.

#include "fuzz/fuzz.h"
#include "lib/net/http_parser.h"
#include "supervisor/proxy/request_target.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace proofbox;
  const std::string_view bytes = AsText(data, size);
  net::HttpParser parser(net::HttpParser::Kind::kRequest);
  std::string body;
  for (std::string_view piece : {bytes.substr(0, size / 2), bytes.substr(size / 2)}) {
    while (!piece.empty() && !parser.done()) {
      if (!parser.Feed(piece, body)) return 0;
    }
  }
  supervisor::RequestTarget asked;
  if (!parser.has_head() || !ReadRequestTarget(parser.head(), !parser.done(), std::nullopt, asked)) return 0;

  // What is passed on has the lines that were read, and no others.
  std::string written;
  parser.head().AppendTo(written);
  Require(Split(written, '\n').size() == parser.head().headers.size() + 3);
  Require(asked.is_lookup() || policy::Target::Parse(asked.url.target.ToString()).has_value());
  return 0;
}
