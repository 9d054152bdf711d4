// A path and a pattern, with a newline between them.

#include "lib/policy/match/path.h"

#include "fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace proofbox;
  using namespace proofbox::policy;
  const auto lines = Split(AsText(data, size), '\n');
  const auto path = Path::Parse(lines.front());
  const auto pattern = PathPattern::Parse(lines.back());
  if (!path) return 0;

  const std::string written = path->ToString();
  Require(written.size() > kLongestPath || Path::Parse(written).value().letters == path->letters);
  for (const char* resolvable : {"/../", "/./", "//"})
    Require(written == "/" || (written + "/").find(resolvable) == std::string::npos);
  if (!pattern) return 0;
  for (const Reading reading : {Reading::kAsLetter, Reading::kAsSlash}) {
    // A deny is never narrower than the same allow.
    Require(!pattern->Matches(*path, reading, false) || pattern->Matches(*path, reading, true));
  }
  return 0;
}
