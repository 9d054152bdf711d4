#pragma once

#include "lib/base/json.h"
#include "lib/policy/field.h"

namespace proofbox::policy {

// Rejects whatever would weaken a sandbox pod. It suits a template's spec and a stored pod's alike.
void CheckHardening(const Field& pod_spec);

// A sandbox pod's only kernel setting. It lets the guard listen on ports such as 53 and 443 with no capability.
const Json& SandboxSysctls();

// Whether Pod Security refuses a pod without a seccomp profile, in a namespace that has these labels.
bool DemandsSeccompProfile(const StringMap& namespace_labels);

// Rejects what only a template must not do: take Proofbox's names, undo its settings, or contradict itself.
void CheckTemplate(const Field& pod_template, const Field& pvc_templates);

// The labels and annotations that keep service meshes out of a pod. A mesh's proxy would start ahead of the
// guard, and give the pod another way out.
const StringMap& MeshOptOutLabels();
const StringMap& MeshOptOutAnnotations();

// The variables that point clients at the guard's relay.
const std::vector<std::string>& ProxyVariables();

// Those that point clients at the CA bundle. A template may set its own.
const std::vector<std::string>& BundleVariables();

// The fields in which a pod spec names a Secret whose content would reach a container.
std::vector<Field> SecretsUsedBy(const Field& pod_spec);

// Whether a pod gets this variable from Proofbox.
bool IsSetByProofbox(const std::string& variable);

}  // namespace proofbox::policy
