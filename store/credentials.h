#pragma once

#include <mutex>

#include "lib/base/clock.h"
#include "lib/base/result.h"

namespace proofbox::store {

struct Credentials {
  std::string access_key, secret_key, session_token;
};

// Where a bucket's credentials come from: the first of these that is set. Each is read again as it is rotated.
struct CredentialSettings {
  std::string folder;  // a mounted Secret, with a file for each of AWS's variables
  // A service account's token, which STS exchanges for the role's credentials.
  std::string role, token_file, sts_url;
  // An agent that hands them out, as EKS Pod Identity has.
  std::string agent_url, agent_token_file;

  // All but the folder, from the variables that AWS's SDKs read.
  static CredentialSettings FromEnvironment(const std::string& region);
};

// Safe from any thread.
class CredentialSource {
 public:
  // `authorities` is PEM.
  CredentialSource(CredentialSettings settings, std::string authorities)
      : settings_(std::move(settings)), authorities_(std::move(authorities)) {}

  Result<Credentials> Get();

 private:
  Result<> AskSts();
  Result<> AskAgent();
  Result<std::string> Fetch(const std::string& url, const std::string& header, const std::string& form) const;
  Result<> Keep(Credentials credentials, const std::string& expiration);

  const CredentialSettings settings_;
  const std::string authorities_;
  std::mutex mutex_;
  Credentials kept_;
  TimePoint renew_at_, expires_at_;
};

}  // namespace proofbox::store
