#pragma once

#include "lib/policy/policy.h"
#include "lib/wire/proxy_settings.h"

namespace proofbox::supervisor {

// What the proxy enforces. A default one allows nothing.
struct Rules {
  std::string policy_name;
  std::int64_t generation = 0;
  policy::Policy policy;
  wire::ProxySettings settings;
};

}  // namespace proofbox::supervisor
