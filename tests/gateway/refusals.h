#pragma once

#include <functional>

#include "gateway/http/refusal.h"

namespace proofbox::gateway {

// The status and message of what it throws, or "accepted".
inline std::string RefusalOf(const std::function<void()>& act) {
  try {
    act();
  } catch (const Refusal& refusal) {
    return Cat(refusal.kind().status, " ", refusal.what());
  }
  return "accepted";
}

}  // namespace proofbox::gateway
