#pragma once

#include "lib/io/listener.h"
#include "supervisor/proxy/proxy.h"

namespace proofbox::supervisor {

// /healthz, and /readyz, which fails while the proxy drains or is out of descriptors.
Result<io::ListenerPtr> ServeHealth(io::Loop& loop, const Endpoint& local, const Proxy& proxy);

}  // namespace proofbox::supervisor
