#include "operator/policy/policy_validator.h"

#include <nlohmann/json.hpp>

#include "lib/policy/admission.h"
#include "lib/policy/placeholder.h"
#include "lib/policy/read/credentials.h"
#include "lib/policy/read/tools.h"

namespace proofbox {
namespace {

StoredPolicy ValidateAfresh(const SandboxPolicy& stored, const policy::Bounds& bounds) {
  const Json spec = Json::parse(stored.spec);
  const auto [read, findings] = policy::ValidatePolicy(spec, bounds);
  StoredPolicy judged{stored};
  judged.refusal = policy::Describe(findings);
  judged.only_exceeds_boundary =
      std::ranges::count(findings, policy::rule::kExceedsBoundary, &policy::Finding::rule) == std::ssize(findings);
  judged.requirements = {.isolation = read.isolation,
                         .checks = policy::RequirementsOf(read.tools, read.verification),
                         .verification = read.verification,
                         .allow_root = read.allow_root};
  for (const policy::Credential& credential : read.credentials) {
    if (!credential.env.empty())
      judged.requirements.placeholders[credential.env] = policy::PlaceholderOf(credential.name);
    if (!credential.per_sandbox)
      judged.requirements.secrets[credential.secret].insert({credential.key, policy::kHostsKey});
  }
  judged.read = std::make_shared<const policy::Policy>(read);
  return judged;
}

}  // namespace

std::shared_ptr<const StoredPolicy> PolicyValidator::Validate(const std::shared_ptr<const SandboxPolicy>& stored,
                                                              const policy::Bounds& bounds) {
  std::unique_lock lock(mutex_);
  const Memory earlier = memories_[stored->meta.key];
  lock.unlock();
  const bool same_bounds = earlier.judged && earlier.boundaries == bounds.boundaries;
  if (same_bounds && earlier.stored == stored) return earlier.judged;
  StoredPolicy judged =
      same_bounds && earlier.stored->spec == stored->spec ? *earlier.judged : ValidateAfresh(*stored, bounds);
  judged.meta = stored->meta;
  judged.conditions = stored->conditions;
  auto shared = std::make_shared<const StoredPolicy>(std::move(judged));
  lock.lock();
  memories_[stored->meta.key] = {stored, bounds.boundaries, shared};
  return shared;
}

void PolicyValidator::Forget(const ObjectKey& key) {
  const std::scoped_lock lock(mutex_);
  memories_.erase(key);
}

}  // namespace proofbox
