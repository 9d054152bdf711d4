// Hosts, host patterns, CONNECT targets and URLs. What is read has one spelling, which reads back the same.

#include "fuzz/fuzz.h"
#include "lib/policy/match/url.h"

namespace {

template <class T>
void RoundTrip(std::string_view text) {
  const auto first = T::Parse(text);
  if (!first) return;
  const auto second = T::Parse(first->ToString());
  proofbox::Require(second && second->ToString() == first->ToString());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace proofbox::policy;
  const std::string_view text = proofbox::AsText(data, size);
  RoundTrip<HostPattern>(text);
  RoundTrip<Target>(text);
  RoundTrip<Url>(text);
  if (const auto host = Host::Parse(text)) proofbox::Require(HostPattern::Parse(text).value().Matches(*host));
  return 0;
}
