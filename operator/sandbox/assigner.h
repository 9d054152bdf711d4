#pragma once

#include "lib/wire/messages.h"
#include "operator/sandbox/assignments.h"
#include "operator/sandbox/secret_reader.h"

namespace proofbox {

// Gives each Sandbox's pod its assignment, takes it away when either goes, and wakes the Sandbox as supervisors and the
// guard answer. Safe from any thread.
class Assigner {
 public:
  Assigner(const Context& context, kube::WorkQueue& sandboxes, kube::WorkQueue& namespaces_with_secrets);

  // Empty for a Sandbox that is plain, not valid, or finished.
  SecretReader::SecretsPtr SecretsOf(const Sandbox& sandbox);
  AssignmentFacts Assign(const Sandbox& sandbox, const Pod& pod, const SandboxSecrets& secrets);

  void OnSandboxGone(const ObjectMeta& sandbox);
  void OnPodGone(const ObjectKey& pod) { WithdrawUnlessOwned(pod); }
  // For when the supervisors that a Sandbox must wait for may have changed.
  void OnSupervisorsChanged(const ObjectKey& policy);
  // Gives whether the message was about assignments.
  bool OnMessage(LinkId link, const ObjectKey& policy, const wire::Message& message);

  Assignments& assignments() { return assignments_; }
  SecretReader& secrets() { return secrets_; }

 private:
  void WithdrawUnlessOwned(const ObjectKey& pod);
  void Wake(const std::optional<ObjectKey>& sandbox);

  const Context& context_;
  kube::WorkQueue& sandboxes_;
  SecretReader secrets_;
  Assignments assignments_;
};

}  // namespace proofbox
