#include "supervisor/health.h"

#include "lib/net/http_server.h"

namespace proofbox::supervisor {

Result<io::ListenerPtr> ServeHealth(io::Loop& loop, const Endpoint& local, const Proxy& proxy) {
  return net::ServeHttp(loop, local, [&proxy](const net::HttpRequest& request) -> net::HttpResponse {
    if (request.path != "/healthz" && request.path != "/readyz") return {404, "not found\n"};
    if (request.path == "/readyz" && proxy.draining()) return {503, "draining\n"};
    if (request.path == "/readyz" && io::DescriptorsAreShort()) return {503, "out of descriptors\n"};
    return {200, "ok\n"};
  });
}

}  // namespace proofbox::supervisor
