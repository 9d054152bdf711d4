#pragma once

#include <map>
#include <string>

namespace proofbox::simulation {

// How often each thing happened in a history.
using Tally = std::map<std::string, int>;

}  // namespace proofbox::simulation
