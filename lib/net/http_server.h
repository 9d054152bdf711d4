#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lib/io/listener.h"
#include "lib/net/certificate.h"

namespace proofbox::net {

struct HttpRequest {
  std::string method;
  std::string path;  // without the query
  std::string body;
};

struct HttpResponse {
  unsigned status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

struct HttpOptions {
  std::optional<Certificate> certificate;  // for TLS
  std::size_t largest_body = 0;            // all unfinished requests together may hold a few times this
};

// Serves HTTP/1.1 until the listener is dropped. Slow and oversized requests
// are cut off. The handler runs on the loop, so it must not block.
Result<io::ListenerPtr> ServeHttp(io::Loop& loop, const Endpoint& local, HttpHandler handler,
                                  const HttpOptions& options = {});

}  // namespace proofbox::net
