#pragma once

#include "lib/policy/decide/budget.h"
#include "lib/policy/match/methods.h"
#include "lib/policy/match/path_machine.h"

namespace proofbox::policy {

// A set of requests to one host.
struct Term {
  Track track;
  Methods methods = 0;
};
using Terms = std::vector<Term>;

struct PathExample {
  Path path;
  Methods methods = 0;  // each of these will do
};

struct PathQuestion {
  std::vector<Terms> required;  // the request must be in some term of each
  std::vector<const Terms*> excluded;
  bool encoded_slashes = false;  // whether to try %2F, which is no use unless a pattern has it
};

// A shortest request that answers the question, if there is any.
std::optional<PathExample> FindPath(const PathQuestion& question, Budget& budget);

}  // namespace proofbox::policy
