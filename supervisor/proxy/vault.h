#pragma once

#include <map>

#include "lib/policy/policy.h"

namespace proofbox::supervisor {

// The values of a policy's credentials. A Secret's keys are the files of a folder that is named after it.
class Vault {
 public:
  explicit Vault(std::string folder) : folder_(std::move(folder)) {}

  // Reads them all again.
  void Load(const policy::Policy& policy);

  // The value, if its Secret has one and lets it go to this host.
  Result<std::string> ValueFor(const std::string& credential, const policy::Host& host) const;
  // All that this host may have been sent.
  std::vector<std::string> ValuesKnownTo(const policy::Host& host) const;
  // Why some rule cannot have its credential, or nothing.
  std::string WhyMissing(const policy::Policy& policy) const;

 private:
  struct Entry {
    std::string secret, value;
    std::vector<policy::HostPattern> hosts;

    bool MayGoTo(const policy::Host& host) const;
  };

  Result<Entry> Read(const policy::Credential& credential) const;

  std::string folder_;
  std::map<std::string, Result<Entry>> entries_;
};

}  // namespace proofbox::supervisor
