#include "lib/policy/hardening.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace proofbox::policy {
namespace {

// What a pod's and a container's securityContext have in common.
void CheckIdentity(const Field& context) {
  if (context["runAsUser"].Integer() == 0) {
    context["runAsUser"].Reject(
        rule::kRootUser,
        "a sandbox runs as root only if its policy exists and has allowRoot. Name another user, or remove it.");
  }
  if (context["runAsNonRoot"].IsFalse()) {
    context["runAsNonRoot"].Reject(rule::kRootUser,
                                   "a sandbox runs as root only if its policy exists and has allowRoot. Remove it.");
  }
  for (const char* profile : {"seccompProfile", "appArmorProfile"}) {
    if (const Field type = context[profile]["type"]; type.Text() == "Unconfined") {
      type.Reject(rule::kPrivileged, "this lifts the runtime's confinement. Use RuntimeDefault.");
    }
  }
  for (const char* part : {"user", "role", "type"}) {
    if (const Field option = context["seLinuxOptions"][part]; option.present()) {
      option.Reject(rule::kPrivileged, "this can lift SELinux's confinement. Set only the level.");
    }
  }
}

void CheckPrivileges(const Field& context) {
  CheckIdentity(context);
  if (context["privileged"].IsTrue()) {
    context["privileged"].Reject(rule::kPrivileged, "a privileged container can leave its sandbox. Remove it.");
  }
  if (context["allowPrivilegeEscalation"].IsTrue()) {
    context["allowPrivilegeEscalation"].Reject(rule::kPrivileged, "this lets a process gain rights. Remove it.");
  }
  if (context["procMount"].present() && context["procMount"].Text() != "Default") {
    context["procMount"].Reject(rule::kPrivileged, "this uncovers the kernel's files in /proc. Remove it.");
  }
  const Field capabilities = context["capabilities"];
  if (!capabilities["add"].Items().empty()) {
    capabilities["add"].Reject(rule::kPrivileged, "a sandbox has no capabilities. Remove it.");
  }
  const auto is_all = [](const Field& name) { return name.Text() == "ALL"; };
  if (capabilities["drop"].present() && std::ranges::none_of(capabilities["drop"].Items(), is_all)) {
    capabilities["drop"].Reject(rule::kPrivileged, "a sandbox has no capabilities. Use [ALL], or remove it.");
  }
}

void CheckKubeletAction(const Field& action) {
  for (const char* kind : {"httpGet", "tcpSocket"}) {
    if (const Field host = action[kind]["host"]; !host.Text().empty()) {
      host.Reject(rule::kHostAccess, "the kubelet would dial this from the node, past the policy. Remove it.");
    }
  }
}

void CheckContainer(const Field& container) {
  CheckPrivileges(container["securityContext"]);
  for (const Field& port : container["ports"].Items()) {
    for (const char* key : {"hostPort", "hostIP"}) {
      if (port[key].present()) port[key].Reject(rule::kHostAccess, "this opens a port on the node. Remove it.");
    }
  }
  for (const Field& mount : container["volumeMounts"].Items()) {
    if (const Field mode = mount["mountPropagation"]; mode.present() && mode.Text() != "None") {
      mode.Reject(rule::kHostAccess, "this shares mounts with the node. Remove it.");
    }
  }
  if (container["volumeDevices"].present()) {
    container["volumeDevices"].Reject(rule::kHostAccess, "a sandbox gets no block device. Mount the volume instead.");
  }
  for (const char* probe : {"livenessProbe", "readinessProbe", "startupProbe"}) CheckKubeletAction(container[probe]);
  for (const char* hook : {"postStart", "preStop"}) CheckKubeletAction(container["lifecycle"][hook]);
}

void CheckVolume(const Field& volume) {
  if (volume["hostPath"].present()) {
    volume["hostPath"].Reject(
        rule::kHostAccess, "this exposes the node's files. Use an emptyDir, a ConfigMap or a PersistentVolumeClaim.");
  }
  for (const Field& source : volume["projected"]["sources"].Items()) {
    for (const char* key : {"serviceAccountToken", "podCertificate"}) {
      if (source[key].present()) source[key].Reject(rule::kApiToken, "a sandbox gets no cluster identity. Remove it.");
    }
  }
}

}  // namespace

const Json& SandboxSysctls() {
  static const Json kSysctls = Json::parse(R"([{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}])");
  return kSysctls;
}

bool DemandsSeccompProfile(const StringMap& namespace_labels) {
  return ValueOf(namespace_labels, "pod-security.kubernetes.io/enforce") == "restricted";
}

void CheckHardening(const Field& pod_spec) {
  for (const char* key : {"hostNetwork", "hostPID", "hostIPC"}) {
    if (pod_spec[key].IsTrue()) {
      pod_spec[key].Reject(rule::kSharedNamespace, "a sandbox shares no namespace with its node. Remove it.");
    }
  }
  if (const Field shared = pod_spec["shareProcessNamespace"]; shared.IsTrue()) {
    shared.Reject(rule::kSharedNamespace, "this lets the workload read the guard's key. Remove it.");
  }
  if (const Field automount = pod_spec["automountServiceAccountToken"]; automount.IsTrue()) {
    automount.Reject(rule::kApiToken, "a sandbox gets no service-account token. Remove it.");
  }
  if (const Field ephemeral = pod_spec["ephemeralContainers"]; ephemeral.present()) {
    ephemeral.Reject(rule::kPrivileged, "an ephemeral container starts without waiting for the guard. Remove it.");
  }
  const Field context = pod_spec["securityContext"];
  CheckIdentity(context);
  if (context["sysctls"].present() && context["sysctls"].value() != SandboxSysctls()) {
    context["sysctls"].Reject(rule::kPrivileged, "a sandbox does not change kernel settings. Remove it.");
  }
  for (const Field& container : ContainersOf(pod_spec)) CheckContainer(container);
  for (const Field& volume : pod_spec["volumes"].Items()) CheckVolume(volume);
}

}  // namespace proofbox::policy
