#include "lib/policy/admission.h"

#include "tests/support/text.h"
#include "tests/support/yaml.h"

namespace proofbox::policy {
namespace {

// Each finding as "rule at path", less the prefix that the test's wrapper adds.
std::string Found(Kind kind, const std::string& spec, const std::string& prefix = "spec.") {
  std::vector<std::string> found;
  for (const Finding& finding : Review(kind, Yaml("spec: " + spec))) {
    found.push_back(
        Cat(finding.rule, " at ", finding.path.substr(finding.path.starts_with(prefix) ? prefix.size() : 0)));
  }
  return Join(found, "; ");
}

std::string InRule(const std::string& fields) {
  return Found(Kind::kSandboxPolicy, "{egress: [{" + fields + "}]}", "spec.egress[0].");
}
std::string InHost(const std::string& host) { return InRule("hosts: ['" + host + "']"); }
std::string InCidr(const std::string& cidr) { return InRule("hosts: [a.test], allowedCIDRs: ['" + cidr + "']"); }

std::string InTemplate(const std::string& fields) {
  return Found(Kind::kSandbox, "{podTemplate: {" + fields + "}}", "spec.podTemplate.");
}
std::string InPod(const std::string& fields) {
  return Found(Kind::kSandbox, "{podTemplate: {spec: {containers: [{name: a, image: b}], " + fields + "}}}",
               "spec.podTemplate.spec.");
}
std::string InContainer(const std::string& fields) {
  return Found(Kind::kSandboxPool,
               "{podTemplate: {spec: {volumes: [{name: v}], containers: [{image: b, " + fields + "}]}}}",
               "spec.podTemplate.spec.containers[0].");
}

// A case that is refused, beside its nearest neighbour that is not.
struct Pair {
  const char* bad;
  const char* finding;
  const char* good;
};

void ExpectPairs(std::string (*review)(const std::string&), std::initializer_list<Pair> pairs) {
  for (const auto& [bad, finding, good] : pairs) {
    EXPECT_EQ(review(bad), finding) << bad;
    EXPECT_EQ(review(good), "") << good;
  }
}

TEST(Admission, Tools) {
  const auto in_tool = [](const std::string& fields) {
    return Found(Kind::kSandboxPolicy, "{tools: [{name: t, " + fields + "}]}", "spec.tools[0].");
  };
  ExpectPairs(in_tool, {{"write: [/]", "writable-system at write[0]", "read: [/]"},
                        {"write: [//proc/./self]", "writable-system at write[0]", "write: [/process]"},
                        {"write: [/.proofbox/]", "writable-system at write[0]", "read: [/.proofbox]"},
                        {"read: [data]", "writable-system at read[0]", "read: [/data]"},
                        {"write: [/a/../sys]", "writable-system at write[0]", "write: [/a/..sys]"},
                        {"read: [/proc/1]", "invalid-value at read[0]", "read: [/sys]"},
                        {"limits: {memory: 0}", "invalid-value at limits.memory", "limits: {memory: 1.5Gi}"},
                        {"limits: {cpuTime: 500ms}", "invalid-value at limits.cpuTime", "limits: {cpuTime: 1m30s}"},
                        {"limits: {timeout: 60}", "invalid-value at limits.timeout", "limits: {timeout: 500ms}"},
                        {"limits: {processes: 0}", "invalid-value at limits.processes", "limits: {processes: 1}"}});
}

TEST(Admission, Verification) {
  const auto in_verification = [](const std::string& fields) {
    return Found(Kind::kSandboxPolicy, "{verification: {" + fields + "}}", "spec.verification.");
  };
  ExpectPairs(in_verification, {{"require: [land-lock]", "invalid-value at require[0]", "require: [landlock]"},
                                {"interval: 999ms", "invalid-value at interval", "interval: 1s"},
                                {"onBreach: Ignore", "invalid-value at onBreach", "onBreach: Report"}});
}

TEST(Admission, Hosts) {
  ExpectPairs(InHost, {
                          {"**", "any-host at hosts[0]", "**.example.com"},
                          {"*.com", "public-wildcard at hosts[0]", "*.pythonhosted.org"},
                          {"*.co.uk", "public-wildcard at hosts[0]", "*.example.co.uk"},
                          {"**.GitHub.io.", "public-wildcard at hosts[0]", "acme.github.io"},
                          {"*.s3.amazonaws.com", "public-wildcard at hosts[0]", "acme.s3.amazonaws.com"},
                          {"**.amazonaws.com", "public-wildcard at hosts[0]", "**.github.com"},
                          {"*.compute.amazonaws.com", "public-wildcard at hosts[0]", "*.sts.amazonaws.com"},
                          {"localhost", "local-address at hosts[0]", "localhost.example.com"},
                          {"a.localhost", "local-address at hosts[0]", "notlocalhost"},
                          {"*.google.internal", "local-address at hosts[0]", "*.corp.internal"},
                          {"2852039166", "local-address at hosts[0]", "134744072"},
                          {"0x7f.1", "local-address at hosts[0]", "0xa.1"},
                          {"::ffff:169.254.169.254", "local-address at hosts[0]", "::ffff:8.8.8.8"},
                          {"[64:ff9b::7f00:1]", "local-address at hosts[0]", "[64:ff9b::808:808]"},
                          {"kubernetes.default.svc", "control-plane at hosts[0]", "mirror.default.svc"},
                          {"**.cluster.local", "control-plane at hosts[0]", "*.mirrors.svc.cluster.local"},
                          {"https://pypi.org", "invalid-value at hosts[0]", "pypi.org"},
                      });
}

TEST(Admission, Ranges) {
  ExpectPairs(InCidr, {
                          {"169.254.169.254/32", "local-address at allowedCIDRs[0]", "169.253.0.0/16"},
                          {"126.0.0.0/7", "local-address at allowedCIDRs[0]", "126.0.0.0/8"},
                          {"::ffff:127.0.0.0/120", "local-address at allowedCIDRs[0]", "::ffff:10.0.0.0/120"},
                          {"2002:a9fe::/32", "local-address at allowedCIDRs[0]", "2002:a14::/32"},
                          {"10.0.0.0/15", "broad-cidr at allowedCIDRs[0]", "10.0.0.0/16"},
                          {"172.16.0.0/12", "broad-cidr at allowedCIDRs[0]", "172.32.0.0/12"},
                          {"fd12::/47", "broad-cidr at allowedCIDRs[0]", "fd12::/48"},
                          {"10.0.0.1", "invalid-value at allowedCIDRs[0]", "10.0.0.1/32"},
                      });
  EXPECT_EQ(InCidr("0.0.0.0/0"), "local-address at allowedCIDRs[0]; broad-cidr at allowedCIDRs[0]");
}

TEST(Admission, Rules) {
  ExpectPairs(InRule,
              {
                  {"hosts: [a.test], ports: [10250]", "control-plane at ports[0]", "hosts: [a.test], ports: [10251]"},
                  {"hosts: [a.test], ports: [65536]", "invalid-value at ports[0]", "hosts: [a.test], ports: [65535]"},
                  {"hosts: [a.test], ports: ['80']", "invalid-value at ports[0]", "hosts: [a.test], ports: [80]"},
                  {"hosts: [a.test], ports: []", "invalid-value at ports", "hosts: [a.test], ports: null"},
                  {"hosts: []", "invalid-value at hosts", "hosts: [a.test]"},
                  {"hosts: [a.test], http: []", "invalid-value at http", "hosts: [a.test], name: a"},
              });
}

TEST(Admission, PolicySpecs) {
  ExpectPairs([](const std::string& spec) { return Found(Kind::kSandboxPolicy, spec); },
              {
                  {"{isolation: [SharedKernel]}", "shared-kernel at isolation[0]", "{isolation: [Kata]}"},
                  {"{isolation: [gvisor]}", "invalid-value at isolation[0]", "{isolation: [gVisor]}"},
                  {"{isolation: []}", "invalid-value at isolation", "null"},
                  {"{allowRoot: 'yes'}", "invalid-value at allowRoot", "{allowRoot: true}"},
                  {"{egres: []}", "unknown-field at egres", "{egress: []}"},
                  {"{egress: [{name: a, hosts: [a]}, {name: a, hosts: [b]}]}", "invalid-value at egress[1].name",
                   "{egress: [{hosts: [a]}, {hosts: [b]}]}"},
              });
}

TEST(Admission, Pods) {
  ExpectPairs(
      InPod,
      {
          {"hostNetwork: true", "shared-namespace at hostNetwork", "hostNetwork: false"},
          {"hostPID: true", "shared-namespace at hostPID", "hostPID: false"},
          {"hostIPC: 'true'", "invalid-value at hostIPC", "hostIPC: false"},
          {"shareProcessNamespace: true", "shared-namespace at shareProcessNamespace", "shareProcessNamespace: false"},
          {"automountServiceAccountToken: true", "api-token at automountServiceAccountToken", "serviceAccountName: a"},
          {"securityContext: {runAsUser: 0}", "root-user at securityContext.runAsUser",
           "securityContext: {runAsUser: 1}"},
          {"securityContext: {sysctls: []}", "privileged at securityContext.sysctls", "securityContext: null"},
          {"dnsPolicy: Default", "network-bypass at dnsPolicy", "hostAliases: [{ip: 127.0.0.1, hostnames: [a]}]"},
          {"ephemeralContainers: []", "privileged at ephemeralContainers", "initContainers: []"},
          {"volumes: [{name: v, hostPath: {path: /}}]", "host-access at volumes[0].hostPath",
           "volumes: [{name: v, emptyDir: {}}]"},
          {"volumes: [{name: v, nfs: {}}]", "unknown-field at volumes[0].nfs",
           "volumes: [{name: v, configMap: {name: c}}]"},
          {"volumes: [{name: v, projected: {sources: [{serviceAccountToken: {}}]}}]",
           "api-token at volumes[0].projected.sources[0].serviceAccountToken",
           "volumes: [{name: v, projected: {sources: [{secret: {name: s}}]}}]"},
          {"volumes: [{name: v, secret: {secretName: proofbox-root-key}}]",
           "reserved-name at volumes[0].secret.secretName", "volumes: [{name: v, secret: {secretName: mine}}]"},
          {"volumes: [{name: v, projected: {sources: [{secret: {name: proofbox-a}}]}}]",
           "reserved-name at volumes[0].projected.sources[0].secret.name", "volumes: [{name: proofbox}]"},
          {"initContainers: [{name: proofbox-guard, image: b}]", "reserved-name at initContainers[0].name",
           "initContainers: [{name: guard, image: b}]"},
          {"initContainers: [{name: a, image: b}]", "invalid-value at containers[0].name",
           "initContainers: [{name: c, image: b}]"},
          {"initContainers: [{name: c, image: b, securityContext: {privileged: true}}]",
           "privileged at initContainers[0].securityContext.privileged", "runtimeClassName: kata"},
      });
}

TEST(Admission, Containers) {
  ExpectPairs(
      InContainer,
      {
          {"securityContext: {privileged: true}", "privileged at securityContext.privileged",
           "securityContext: {privileged: false}"},
          {"securityContext: {allowPrivilegeEscalation: true}",
           "privileged at securityContext.allowPrivilegeEscalation",
           "securityContext: {allowPrivilegeEscalation: false}"},
          {"securityContext: {capabilities: {add: [NET_RAW]}}", "privileged at securityContext.capabilities.add",
           "securityContext: {capabilities: {add: []}}"},
          {"securityContext: {capabilities: {drop: [NET_RAW]}}", "privileged at securityContext.capabilities.drop",
           "securityContext: {capabilities: {drop: [ALL]}}"},
          {"securityContext: {seccompProfile: {type: Unconfined}}", "privileged at securityContext.seccompProfile.type",
           "securityContext: {seccompProfile: {type: RuntimeDefault}}"},
          {"securityContext: {runAsNonRoot: false}", "root-user at securityContext.runAsNonRoot",
           "securityContext: {runAsGroup: 0}"},
          {"ports: [{containerPort: 80, hostPort: 80}]", "host-access at ports[0].hostPort",
           "ports: [{containerPort: 80}]"},
          {"readinessProbe: {httpGet: {port: 80, host: a}}", "host-access at readinessProbe.httpGet.host",
           "readinessProbe: {httpGet: {port: web}}"},
          {"env: [{name: https_proxy, value: a}]", "network-bypass at env[0].name", "env: [{name: HOME, value: /a}]"},
          {"env: [{name: A, value: 1}]", "invalid-value at env[0].value", "env: [{name: A, value: '1'}]"},
          {"env: [{name: A, valueFrom: {secretKeyRef: {name: proofbox-a, key: key}}}]",
           "reserved-name at env[0].valueFrom.secretKeyRef.name",
           "env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: key}}}]"},
          {"envFrom: [{secretRef: {name: proofbox-a}}]", "reserved-name at envFrom[0].secretRef.name",
           "envFrom: [{secretRef: {name: a}}]"},
          {"volumeMounts: [{name: v, mountPath: /a/../.proofbox/guard}]", "reserved-name at volumeMounts[0].mountPath",
           "volumeMounts: [{name: v, mountPath: /.proofboxes}]"},
          {"volumeMounts: [{name: proofbox-guard, mountPath: /a}]", "invalid-value at volumeMounts[0].name",
           "volumeMounts: [{name: v, mountPath: /workspace}]"},
          {"resources: {limits: {memory: 1GB}}", "invalid-value at resources.limits.memory",
           "resources: {limits: {memory: 1Gi, cpu: 0.5}}"},
          {"command: sleep", "invalid-value at command", "command: [sleep]"},
          {"name: Main", "invalid-value at name", "name: main"},
      });
}

TEST(Admission, TemplateMetadata) {
  const auto review = [](const std::string& metadata) {
    return InTemplate("spec: {containers: [{image: b}]}, metadata: {" + metadata + "}");
  };
  ExpectPairs(
      review,
      {
          {"labels: {proofbox.dev/role: operator}", R"(reserved-name at metadata.labels["proofbox.dev/role"])",
           "labels: {role: a}"},
          {"labels: {sidecar.istio.io/inject: 'true'}",
           R"(network-bypass at metadata.labels["sidecar.istio.io/inject"])",
           "labels: {sidecar.istio.io/inject: 'false'}"},
          {"annotations: {k8s.v1.cni.cncf.io/networks: a}",
           R"(network-bypass at metadata.annotations["k8s.v1.cni.cncf.io/networks"])", "creationTimestamp: null"},
          {"annotations: {dev.gvisor.flag.network: host}",
           R"(privileged at metadata.annotations["dev.gvisor.flag.network"])", "annotations: {note: a}"},
      });
}

TEST(Admission, SandboxSpecs) {
  ExpectPairs(
      [](const std::string& spec) { return Found(Kind::kSandbox, spec); },
      {
          {"{}", "invalid-value at spec", "{poolRef: {name: a}}"},
          {"{poolRef: {name: a}, policyRef: {name: b}}", "invalid-value at policyRef",
           "{poolRef: {name: a}, service: false}"},
          {"{poolRef: {name: a}, operatingMode: Paused}", "invalid-value at operatingMode",
           "{poolRef: {name: a}, operatingMode: Suspended}"},
          {"{poolRef: {name: a}, ttl: 0s}", "invalid-value at ttl", "{poolRef: {name: a}, ttlAfterFinished: 0s}"},
          {"{poolRef: {name: a}, shutdownTime: soon}", "invalid-value at shutdownTime",
           "{poolRef: {name: a}, shutdownTime: '2030-01-02T03:04:05+01:00'}"},
          {"{poolRef: {name: a}, volumeClaimTemplates: []}", "invalid-value at volumeClaimTemplates",
           "{poolRef: {name: a}, podReplacementPolicy: Recreate}"},
      });
}

TEST(Admission, OneReplyListsEveryFindingWithItsFix) {
  const std::string reply =
      Describe(Review(Kind::kSandboxPolicy, Yaml("spec: {egress: [{hosts: ['*.github.io', '**'], port: 1}]}")));
  EXPECT_TRUE(Contains(reply, R"(spec.egress[0].port: unknown field. Did you mean "ports"? [unknown-field])"));
  EXPECT_TRUE(Contains(reply, R"(Name the host, such as "acme.github.io". [public-wildcard])"));
  EXPECT_TRUE(Contains(reply, "spec.egress[0].hosts[1]: "));
  EXPECT_EQ(Found(Kind::kSandboxPolicy, "{allowRoot: 1, egress: [{hosts: ['**'], ports: [x]}]}"),
            "invalid-value at allowRoot; invalid-value at egress[0].ports[0]; any-host at egress[0].hosts[0]");
}

TEST(Admission, AHugeSpecGetsOneFinding) {
  Json object;
  object["spec"]["podTemplate"]["spec"]["containers"] = std::vector<Json>(200'000, Json::object());
  for (const Kind kind : {Kind::kSandbox, Kind::kSandboxPool, Kind::kSandboxPolicy}) {
    const Findings findings = Review(kind, object);
    ASSERT_EQ(findings.size(), 1);
    EXPECT_EQ(findings[0].rule, rule::kTooLarge);
  }
}

TEST(Admission, NoValueOfAnotherTypeGetsThroughOrThrows) {
  const Json good = Yaml(R"(spec: {podTemplate: {metadata: {labels: {a: b}}, spec: {
      volumes: [{name: v, projected: {sources: [{secret: {name: s}}]}}], securityContext: {runAsUser: 5},
      containers: [{name: a, image: b, env: [{name: A, value: c}], volumeMounts: [{name: v, mountPath: /v}],
                    securityContext: {capabilities: {drop: [ALL]}}, resources: {limits: {cpu: 1m}}}]}}})");
  ASSERT_TRUE(Review(Kind::kSandbox, good).empty());
  const Json leaves = good.flatten();
  for (const auto& leaf : leaves.items()) {
    for (Json::json_pointer at(leaf.key()); !at.empty(); at = at.parent_pointer()) {
      for (const Json& wrong : {Json(true), Json::array({Json::array()})}) {
        Json bad = good;
        bad[at] = wrong;
        EXPECT_FALSE(Review(Kind::kSandbox, bad).empty()) << at.to_string();
      }
    }
  }
}

}  // namespace
}  // namespace proofbox::policy
