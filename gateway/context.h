#pragma once

#include "gateway/cluster/api.h"
#include "gateway/cluster/tokens.h"
#include "gateway/http/call.h"
#include "gateway/sandbox/idle_connections.h"
#include "gateway/settings.h"

namespace proofbox::gateway {

// What every handler works with. It belongs to the loop's thread, and must last as long as the loop runs.
struct Context {
  io::Loop& loop;
  const Settings& settings;
  Api api;
  Directory directory{loop};
  Tokens tokens{};
  Budgets budgets{};
  IdleConnections idle_connections{};
  // Apart from the API's, since anyone can ask for this work.
  Workers signature_search{loop, 1, 256};
};

}  // namespace proofbox::gateway
