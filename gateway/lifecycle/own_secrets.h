#pragma once

#include "gateway/context.h"
#include "gateway/lifecycle/network.h"

namespace proofbox::gateway {

// The Secrets that hold a Sandbox's variables and header values. The gateway can make and delete them, and never read
// one.
class OwnSecrets {
 public:
  // Each name starts with the prefix.
  OwnSecrets(std::string ns, std::string prefix) : ns_(std::move(ns)), prefix_(std::move(prefix)) {}

  // Each plans the Secrets, and gives the field of the Sandbox's spec, or null if it would be empty.
  Json AddEnv(const StringMap& variables);
  Json AddCredentials(const std::map<std::string, CredentialValue>& credentials);

  bool empty() const { return planned_.empty(); }

  // They go with their owner. One that an earlier try made is left as it is.
  Task<> Create(Context& context, ObjectMeta sandbox) const;

 private:
  struct Planned {
    std::string name;
    const char* use;
    StringMap data;
  };

  const std::string ns_, prefix_;
  std::vector<Planned> planned_;
};

}  // namespace proofbox::gateway
