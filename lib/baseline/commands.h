#pragma once

#include <iosfwd>
#include <string>

#include "lib/api/evidence.h"

// `baseline check` and `baseline update`, for the guard and for kubectl-sandbox. Each takes settled evidence, or the
// reason why there is none, and gives an exit status.
namespace proofbox::baseline {

struct Terminal {
  std::istream& in;
  std::ostream& out;
  bool interactive = false;
};

Terminal StandardTerminal();

int Check(const std::string& folder, const Result<Evidence>& evidence, const Terminal& terminal);
int Update(const std::string& folder, const Result<Evidence>& evidence, const Terminal& terminal);

}  // namespace proofbox::baseline
