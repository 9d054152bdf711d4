#include "lib/net/request_head.h"

#include <utility>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace proofbox::net {

Result<RequestHead> ParseRequestHead(std::string_view head) {
  namespace http = boost::beast::http;
  const std::string whole = Cat(head, "\r\n\r\n");
  http::request_parser<http::empty_body> parser;
  parser.header_limit(static_cast<std::uint32_t>(whole.size()));
  parser.body_limit(UINT64_MAX);
  boost::system::error_code error;
  parser.put(boost::asio::buffer(whole), error);
  if (error) return Fail("it is not an HTTP/1 request: ", error.message());
  return RequestHead{std::string(parser.get().method_string()), std::string(parser.get().target())};
}

}  // namespace proofbox::net
