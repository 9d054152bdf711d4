#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/policy/match/host.h"

namespace proofbox::policy {

// The key of a credential's Secret that lists where its value may go.
inline constexpr const char* kHostsKey = "hosts";
inline constexpr std::size_t kLargestCredentialKey = 16384;

// What a credential's Secret holds.
struct CredentialValue {
  std::string secret;  // its name
  std::string value;
  std::vector<HostPattern> hosts;

  bool MayGoTo(const Host& host) const;
};

// `value` and `hosts` are the contents of the Secret's two keys, or nothing where one is missing.
Result<CredentialValue> ReadCredentialValue(const std::string& secret, const std::string& key,
                                            const std::optional<std::string>& value, std::optional<std::string> hosts);

}  // namespace proofbox::policy
