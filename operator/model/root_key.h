#pragma once

#include <string>

#include "lib/kube/client.h"

namespace proofbox {

// Every other key is derived from this one, so the operator never has to read a Secret outside its namespace.
struct RootKey {
  std::string id;
  std::string secret;

  std::string PolicyKey(const ObjectKey& policy) const;
  std::string SignVerdict(std::string_view pod_uid, std::string_view verdict) const;
};

// Reads the key from its Secret, which is made on first use.
Result<RootKey> EnsureRootKey(const kube::Client& client, const std::string& ns);

}  // namespace proofbox
