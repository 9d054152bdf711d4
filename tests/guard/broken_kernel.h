#pragma once

#include <seccomp.h>

#include <cstdlib>
#include <initializer_list>

#include "guard/checks/check.h"

namespace proofbox::guard {

// Makes these system calls return `error` without running. With zero they seem to succeed.
inline void Intercept(std::initializer_list<int> calls, int error, std::initializer_list<scmp_arg_cmp> when = {}) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  for (const int call : calls) seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(error), call, when.size(), when.begin());
  if (seccomp_load(filter) != 0) std::abort();
  seccomp_release(filter);
}

// The check's own experiment, in a child that `sabotage` has changed first.
inline CheckResult RunAfter(const Check& check, const std::function<void()>& sabotage) {
  return RunCheck({check.name, check.method, [&] { return sabotage(), check.experiment(); }});
}

}  // namespace proofbox::guard
