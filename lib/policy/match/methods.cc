#include "lib/policy/match/methods.h"

#include <strings.h>

#include <algorithm>
#include <array>

namespace proofbox::policy {
namespace {

// A closed list, so that a misspelt method in a deny is an error and not a deny of nothing.
constexpr auto kKnown =
    std::to_array<std::string_view>({"GET",   "POST",       "PUT",   "PATCH",    "DELETE", "HEAD",   "OPTIONS",
                                     "TRACE", kWebSocket,   "QUERY", "PROPFIND", "REPORT", "SEARCH", "PROPPATCH",
                                     "MKCOL", "MKCALENDAR", "COPY",  "MOVE",     "LOCK",   "UNLOCK", "PURGE"});
constexpr Methods kUnlisted = Methods{1} << kKnown.size();

}  // namespace

Methods EveryMethod() { return kUnlisted | (kUnlisted - 1); }

Methods WritingMethods() {
  Methods methods = EveryMethod();
  for (const char* safe : {"GET", "HEAD", "OPTIONS", "TRACE", "QUERY", "PROPFIND", "REPORT", "SEARCH"}) {
    methods &= ~MethodOf(safe);
  }
  return methods;
}

Methods MethodOf(std::string_view name) {
  const auto* found = std::ranges::find_if(kKnown, [name](std::string_view known) {
    return known.size() == name.size() && strncasecmp(known.data(), name.data(), name.size()) == 0;
  });
  return Methods{1} << (found - kKnown.begin());
}

Result<Methods> ParseMethod(std::string_view written) {
  const Methods method = MethodOf(written);
  if (method == kUnlisted) {
    return Fail(Quote(written), " is not a method. Name them one by one, from: ", Join(kKnown, ", "), ".");
  }
  return method == MethodOf("GET") ? method | MethodOf("HEAD") : method;
}

std::vector<std::string> NamesOf(Methods methods) {
  std::vector<std::string> names;
  for (std::size_t bit = 0; bit < kKnown.size(); ++bit) {
    if ((methods >> bit & 1) != 0) names.emplace_back(kKnown.at(bit));
  }
  if ((methods & kUnlisted) != 0) names.emplace_back("OTHER");
  return names;
}

}  // namespace proofbox::policy
