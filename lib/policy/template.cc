#include <algorithm>
#include <filesystem>
#include <set>

#include "lib/api/labels.h"
#include "lib/policy/hardening.h"

namespace proofbox::policy {
namespace {

// These attach a second network that NetworkPolicy does not cover, or reconfigure the runtime or its profiles.
constexpr std::array kNetworkAnnotations = {"k8s.v1.cni.cncf.io/", "v1.multus-cni.io/", "networking.gke.io/interfaces"};
constexpr std::array kRuntimeAnnotations = {"dev.gvisor.", "io.katacontainers.", "io.kubernetes.cri",
                                            "container.apparmor.security.beta.kubernetes.io/"};

bool StartsWithAny(const std::string& text, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&text](const char* prefix) { return text.starts_with(prefix); });
}

void CheckMetadataKeys(const Field& map) {
  for (const std::string& key : map.Keys()) {
    const Field entry = map[key];
    const std::string opt_out = ValueOf(MeshOptOutLabels(), key) + ValueOf(MeshOptOutAnnotations(), key);
    if (key.starts_with(Cat(kGroup, "/"))) {
      entry.Reject(rule::kReservedName, "only Proofbox sets keys under ", kGroup, "/. Remove it.");
    } else if (!opt_out.empty() && entry.Text() != opt_out) {
      entry.Reject(rule::kNetworkBypass, "a service mesh would give the pod another way out. Remove it.");
    } else if (StartsWithAny(key, kNetworkAnnotations)) {
      entry.Reject(rule::kNetworkBypass, "NetworkPolicy does not cover a second network. Remove it.");
    } else if (StartsWithAny(key, kRuntimeAnnotations)) {
      entry.Reject(rule::kPrivileged, "this reconfigures the runtime that confines the pod. Remove it.");
    }
  }
}

void CheckNotReserved(const Field& name) {
  if (name.Text().starts_with(kReservedPrefix)) {
    name.Reject(rule::kReservedName, "names that start with ", Quote(kReservedPrefix),
                " are Proofbox's own. Use another.");
  }
}

void CheckNewName(const Field& name, std::set<std::string>& taken) {
  const std::string text = name.Text();
  if (text.empty()) return;
  CheckNotReserved(name);
  if (text.size() > 63 || text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos ||
      text.starts_with('-') || text.ends_with('-')) {
    name.Reject(rule::kInvalidValue, "must be up to 63 lowercase letters, digits and inner hyphens.");
  }
  if (!taken.insert(text).second) name.Reject(rule::kInvalidValue, Quote(text), " is used twice. Rename one.");
}

void CheckEnvironment(const Field& container) {
  for (const Field& variable : container["env"].Items()) {
    if (std::ranges::count(ProxyVariables(), variable["name"].Text()) > 0) {
      variable["name"].Reject(rule::kNetworkBypass, "Proofbox sets this to the sandbox's only way out. Remove it.");
    }
  }
}

void CheckMounts(const Field& container, const std::set<std::string>& volumes) {
  for (const Field& mount : container["volumeMounts"].Items()) {
    if (const std::string name = mount["name"].Text(); !name.empty() && !volumes.contains(name)) {
      mount["name"].Reject(rule::kInvalidValue, "there is no volume called ", Quote(name), ". Add it under volumes.");
    }
    const std::string path = std::filesystem::path(Cat("/", mount["mountPath"].Text(), "/")).lexically_normal();
    if (path.starts_with(Cat(kGuardFolder, "/")) || path.starts_with(Cat("/dev", kGuardFolder, "/"))) {
      mount["mountPath"].Reject(rule::kReservedName, kGuardFolder, " holds the guard. Mount it elsewhere.");
    }
  }
}

}  // namespace

const StringMap& MeshOptOutLabels() {
  static const StringMap kLabels = {{"sidecar.istio.io/inject", "false"},
                                    {"istio.io/dataplane-mode", "none"},
                                    {"kuma.io/sidecar-injection", "disabled"}};
  return kLabels;
}

const StringMap& MeshOptOutAnnotations() {
  static const StringMap kAnnotations = {{"linkerd.io/inject", "disabled"},
                                         {"consul.hashicorp.com/connect-inject", "false"}};
  return kAnnotations;
}

const std::vector<std::string>& ProxyVariables() {
  static const std::vector<std::string> kVariables = {"HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"};
  return kVariables;
}

const std::vector<std::string>& BundleVariables() {
  static const std::vector<std::string> kVariables = {
      "SSL_CERT_FILE", "CURL_CA_BUNDLE",      "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE",
      "PIP_CERT",      "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE",  "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"};
  return kVariables;
}

bool IsSetByProofbox(const std::string& variable) {
  return std::ranges::count(ProxyVariables(), variable) + std::ranges::count(BundleVariables(), variable) > 0 ||
         Lowercase(variable) == "no_proxy" || variable == "HOME" || variable == "APT_CONFIG" ||
         variable == "NODE_USE_ENV_PROXY" || variable == "JAVA_TOOL_OPTIONS";
}

std::vector<Field> SecretsUsedBy(const Field& pod_spec) {
  std::vector<Field> names;
  for (const Field& volume : pod_spec["volumes"].Items()) {
    names.push_back(volume["secret"]["secretName"]);
    for (const Field& source : volume["projected"]["sources"].Items()) names.push_back(source["secret"]["name"]);
  }
  for (const Field& container : ContainersOf(pod_spec)) {
    for (const Field& variable : container["env"].Items())
      names.push_back(variable["valueFrom"]["secretKeyRef"]["name"]);
    for (const Field& source : container["envFrom"].Items()) names.push_back(source["secretRef"]["name"]);
  }
  std::erase_if(names, [](const Field& name) { return !name.present(); });
  return names;
}

void CheckTemplate(const Field& pod_template, const Field& pvc_templates) {
  CheckMetadataKeys(pod_template["metadata"]["labels"]);
  CheckMetadataKeys(pod_template["metadata"]["annotations"]);
  const Field spec = pod_template["spec"];
  for (const char* key : {"dnsPolicy", "dnsConfig"}) {
    if (spec[key].present()) {
      spec[key].Reject(rule::kNetworkBypass, "a sandbox's guard answers its DNS, for allowed names only. Remove it.");
    }
  }
  std::set<std::string> volumes;
  for (const Field& volume : spec["volumes"].Items()) CheckNewName(volume["name"], volumes);
  for (const Field& claim : pvc_templates.Items()) {
    CheckNewName(claim["metadata"]["name"], volumes);
    CheckMetadataKeys(claim["metadata"]["labels"]);
    CheckMetadataKeys(claim["metadata"]["annotations"]);
  }
  std::ranges::for_each(SecretsUsedBy(spec), CheckNotReserved);
  std::set<std::string> names;
  const std::vector<Field> containers = ContainersOf(spec);
  for (const Field& container : containers) {
    if (containers.size() > 1 && container["name"].Text().empty()) {
      container["name"].Reject(rule::kInvalidValue, "is required when there is more than one container.");
    }
    CheckNewName(container["name"], names);
    CheckEnvironment(container);
    CheckMounts(container, volumes);
  }
}

}  // namespace proofbox::policy
