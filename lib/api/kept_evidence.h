#pragma once

#include "lib/api/evidence.h"
#include "lib/base/shared_text.h"

namespace proofbox {

// Evidence as caches hold it. Nearly all of it is the same for a pool's pods, and is kept once.
class KeptEvidence {
 public:
  KeptEvidence() : KeptEvidence(Evidence()) {}
  explicit KeptEvidence(const Evidence& evidence);

  // The kubelet knows them only once the containers run, so they are not part of a verdict.
  KeptEvidence WithImageDigests(SharedText digests) const;
  const SharedText& image_digests() const { return image_digests_; }

  Evidence Open() const;
  std::string ValidFor(std::string_view key) const;

  bool operator==(const KeptEvidence&) const = default;

 private:
  Shared<std::vector<CheckResult>> checks_;
  Shared<std::vector<std::string>> kernel_fields_;
  Shared<StringMap> common_;
  SharedText image_digests_;
  Shared<std::string> own_;  // a JSON list, which a pod shares only with its Sandbox
};

}  // namespace proofbox
