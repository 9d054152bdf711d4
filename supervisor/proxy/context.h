#pragma once

#include "supervisor/proxy/audit.h"
#include "supervisor/proxy/pool.h"
#include "supervisor/proxy/vault.h"

namespace proofbox::supervisor {

// What all of a proxy's connections share.
struct Context {
  Context(io::Loop& loop, Upstreams& upstreams, std::string credentials_folder, Audit::Sink sink)
      : vault(std::move(credentials_folder)), dialer(upstreams, rules), audit(loop, std::move(sink)) {}

  Rules rules;
  Vault vault;
  Dialer dialer;
  Pool pool;
  Audit audit;
  bool draining = false;
};

}  // namespace proofbox::supervisor
