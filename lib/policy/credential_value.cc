#include "lib/policy/credential_value.h"

#include <algorithm>

namespace proofbox::policy {

bool CredentialValue::MayGoTo(const Host& host) const {
  return std::ranges::any_of(hosts, [&host](const HostPattern& each) { return each.Matches(host); });
}

// No message quotes what a Secret holds: a value may have been put under the wrong key.
Result<CredentialValue> ReadCredentialValue(const std::string& secret, const std::string& key,
                                            const std::optional<std::string>& value, std::optional<std::string> hosts) {
  const std::string title = "Secret " + Quote(secret);
  if (!value || value->size() > kLargestCredentialKey)
    return Fail(title, " is missing, or has no key ", Quote(key), " of up to ", kLargestCredentialKey, " bytes");
  if (!hosts || hosts->size() > kLargestCredentialKey)
    return Fail(title, " has no key ", Quote(kHostsKey), ", which lists where its value may go");

  CredentialValue read{secret, std::string(Trim(*value))};
  if (read.value.empty() || std::ranges::any_of(read.value, [](unsigned char c) { return c < ' ' || c == 127; }))
    return Fail("key ", Quote(key), " of ", title, " is empty, or is more than one line of text");
  std::ranges::replace_if(
      *hosts, [](char c) { return c == ',' || std::isspace(static_cast<unsigned char>(c)) != 0; }, ' ');
  for (const std::string_view written : Split(*hosts, ' ')) {
    if (written.empty()) continue;
    const auto pattern = HostPattern::Parse(written);
    if (!pattern) return Fail("the hosts of ", title, R"( must be names alone, as in "a.example,*.b.example")");
    read.hosts.push_back(*pattern);
  }
  return read;
}

}  // namespace proofbox::policy
