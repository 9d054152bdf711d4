#pragma once

#include "lib/api/evidence.h"
#include "lib/base/shared.h"

namespace proofbox {

// Evidence as caches hold it. Nearly all of it is the same for a pool's pods, and is kept once.
class KeptEvidence {
 public:
  KeptEvidence() : KeptEvidence(Evidence()) {}
  explicit KeptEvidence(const Evidence& evidence);

  Evidence Open() const;
  std::string ValidFor(std::string_view key) const;

  bool operator==(const KeptEvidence&) const = default;

 private:
  Shared<std::vector<CheckResult>> checks_;
  Shared<std::vector<std::string>> kernel_fields_;
  Shared<StringMap> common_;
  Shared<std::string> own_;  // a JSON list, which a pod shares only with its Sandbox
};

}  // namespace proofbox
