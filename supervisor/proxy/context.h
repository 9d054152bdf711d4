#pragma once

#include "supervisor/proxy/audit.h"
#include "supervisor/proxy/buffer_budget.h"
#include "supervisor/proxy/pool.h"
#include "supervisor/proxy/vault.h"

namespace proofbox::supervisor {

// What all of a proxy's connections share.
struct Context {
  Context(io::Loop& loop, Upstreams& upstreams, std::string credentials_folder, Audit::Sink sink, std::string ns)
      : vault(std::move(credentials_folder)),
        dialer(upstreams, rules),
        audit(loop, std::move(sink), std::move(ns), rules),
        buffers(loop) {}

  Rules rules;
  Vault vault;
  Dialer dialer;
  Pool pool;
  Audit audit;
  BufferBudget buffers;
  io::Quota requests;  // by pod. With HTTP/2, a limit on connections does not bound them.
  bool draining = false;
};

}  // namespace proofbox::supervisor
