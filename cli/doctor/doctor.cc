#include "cli/doctor/doctor.h"

#include <nlohmann/json.hpp>
#include <ostream>

#include "cli/doctor/deep_check.h"
#include "cli/doctor/empty_policy.h"
#include "lib/api/labels.h"
#include "lib/api/reasons.h"
#include "lib/base/crypto.h"
#include "lib/base/version.h"

namespace proofbox::cli {
namespace {

constexpr const char* kNodeDefault = "(node)";

struct Diagnosis {
  void Add(bool is_problem, const std::string& why, const std::string& what) {
    findings.push_back({{"severity", is_problem ? "problem" : "note"}, {"reason", why}, {"message", what}});
    healthy = healthy && !is_problem;
  }

  bool healthy = true;
  Json findings = Json::array();
  std::map<std::string, Evidence> evidence;  // by RuntimeClass
  std::vector<DeepStep> steps;
  StringMap versions;
};

struct Installation {
  std::string ns, cluster_domain, guard_image, default_class;
  std::vector<std::string> pull_secrets;
};

std::string MendFor(const std::string& why) {
  static const StringMap kMends = {
      {reason::kNetworkPolicyNotEnforced, " Use a network plugin that enforces it, or turn that on in yours."},
      {reason::kWitnessUnreachable, " Let the operator reach supervisors on port 7073, over TCP and UDP."},
      {reason::kOutsideReachable, " Exempt pods labelled proofbox.dev/role=sandbox from it."},
      {reason::kKernelNotIsolated, " Sandboxes need a gVisor or Kata handler."},
      {reason::kIsolationNotAllowed, " Only a policy that lists this kind of isolation can use it."},
      {reason::kSupervisorNotReady, " The operator must reach supervisors on port 7074."},
      {reason::kVerifying, " Try a longer --timeout, or see the pod's events."}};
  return ValueOf(kMends, why);
}

Result<> CheckStore(const Kubectl& kubectl, const std::string& ns, Diagnosis& diagnosis) {
  const auto found =
      kubectl.Get({"deployments", "--all-namespaces", Cat("--selector=", label::kRole, "=", role::kStore)});
  if (!found) return Fail(found.error());
  const Json& items = ListAt(*found, "items");
  if (!items.empty() && IntegerAt(items[0], "status.readyReplicas") > 0) return {};
  diagnosis.Add(
      false, "NoStore",
      Cat("There is no store, so a suspension that would lose files is refused, no snapshot can be taken, and an "
          "evicted pod's files are lost. ",
          items.empty() ? "Set the chart's store.enabled."
                        : Cat("It needs a default StorageClass, or a bucket that takes it, of which its log tells. "
                              "See: kubectl --namespace ",
                              ns, " describe pods --selector ", label::kRole, "=", role::kStore)));
  return {};
}

// kubectl takes `sandbox` to mean the kind of whichever API group comes first, and says nothing of the other.
void CheckOtherSandboxKind(const Kubectl& kubectl, Diagnosis& diagnosis) {
  if (!kubectl.Output({"get", "--raw=/apis/agents.x-k8s.io"})) return;
  diagnosis.Add(false, "AgentSandboxInstalled",
                "agent-sandbox is installed too, so `kubectl get sandbox` and `kubectl wait sandbox/NAME` may mean its "
                "kind. For Proofbox's, write sandboxes.proofbox.dev. `kubectl sandbox` always means Proofbox's.");
}

// The operator's Deployment says which defaults it has.
Result<Installation> FindOperator(const Kubectl& kubectl, Diagnosis& diagnosis) {
  const auto found = kubectl.Get({"deployments", "--all-namespaces", "--selector=app.kubernetes.io/name=proofbox",
                                  "--field-selector=metadata.name=proofbox-operator"});
  if (!found) return Fail(found.error());
  if (ListAt(*found, "items").empty()) {
    diagnosis.Add(true, "OperatorMissing", "The operator is not installed. Install the chart.");
    return Installation();
  }
  const Json& deployment = (*found)["items"][0];
  if (IntegerAt(deployment, "status.readyReplicas") == 0) {
    diagnosis.Add(true, "OperatorDown",
                  Cat("The operator is down, so no workload starts. See: kubectl --namespace ",
                      TextAt(deployment, "metadata.namespace"), " describe deployment proofbox-operator"));
  }
  if (const auto checked = CheckStore(kubectl, TextAt(deployment, "metadata.namespace"), diagnosis); !checked)
    return Fail(checked.error());
  CheckOtherSandboxKind(kubectl, diagnosis);
  Installation installation{.ns = TextAt(deployment, "metadata.namespace")};
  for (const Json& secret : ListAt(deployment, "spec.template.spec.imagePullSecrets"))
    installation.pull_secrets.push_back(TextAt(secret, "name"));
  std::string before;
  for (const std::string& argument : StringsAt(ListAt(deployment, "spec.template.spec.containers").at(0), "args")) {
    if (argument.starts_with("--guard-image=")) installation.guard_image = Split(argument, '=').back();
    if (argument.starts_with("--cluster-domain=")) installation.cluster_domain = Split(argument, '=').back();
    if (std::exchange(before, argument) == "--default-runtime-class")
      installation.default_class = argument.empty() ? kNodeDefault : argument;
  }
  return installation;
}

Json NewThrowaway(const char* kind, const std::string& name, const std::string& run, Json spec) {
  Json object = NewObject(kind, name, std::move(spec));
  object["metadata"]["labels"]["doctor"] = run;
  return object;
}

// It expires by itself, should this command be killed.
Json ThrowawaySpec(const std::string& policy, const std::string& runtime_class, const std::string& image) {
  Json spec = {{"policyRef", {{"name", policy}}},
               {"shutdownPolicy", "Delete"},
               {"shutdownTime", FormatTime(WallTime() + 15min)}};
  Json& pod = spec["podTemplate"]["spec"];
  pod["containers"].push_back({{"image", image}, {"args", Json::array({"idle"})}});
  if (runtime_class != kNodeDefault) pod["runtimeClassName"] = runtime_class;
  return spec;
}

bool HasOutcome(const Sandbox& sandbox) {
  constexpr std::array kOnItsWay = {reason::kNoPod, reason::kStarting, reason::kSupervisorNotReady, reason::kVerifying,
                                    reason::kPolicyNotFound};
  const Condition* ready = FindCondition(sandbox.status.conditions, kReady);
  return ready != nullptr && std::ranges::count(kOnItsWay, ready->cause->reason) == 0;
}

void NoteWaiver(const Evidence& evidence, Diagnosis& diagnosis) {
  const auto node_access = std::ranges::find(evidence.checks, check::kNodeAccess, &CheckResult::name);
  if (node_access == evidence.checks.end() || node_access->required) return;
  diagnosis.Add(false, "NodeAccessWaived",
                Cat(check::kCostOfWaivingNodeAccess, " Here it is ", NameOf(node_access->verdict), "."));
}

void Note(const std::string& runtime_class, bool is_default, const Result<Sandbox>& sandbox, Diagnosis& diagnosis) {
  const Condition* ready = sandbox ? FindCondition(sandbox->status.conditions, kReady) : nullptr;
  const std::string title = Cat("RuntimeClass ", runtime_class, is_default ? ", the default: " : ": ");
  if (ready == nullptr)
    return diagnosis.Add(is_default, reason::kNotChecked,
                         title + (sandbox ? StateOf(*sandbox, kReady) : sandbox.error()));
  if (sandbox->status.evidence) diagnosis.evidence[runtime_class] = sandbox->status.evidence->Open();
  if (is_default && sandbox->status.evidence) NoteWaiver(diagnosis.evidence[runtime_class], diagnosis);
  if (ready->status != Truth::kTrue)
    diagnosis.Add(is_default, ready->cause->reason, title + ready->cause->message + MendFor(ready->cause->reason));
}

void NoteRefusal(const std::string& error, Diagnosis& diagnosis) {
  if (error.find("failed calling webhook \"validate.proofbox.dev\"") == std::string::npos)
    return diagnosis.Add(true, "CannotCreate", "The API server refused a throwaway object: " + error);
  diagnosis.Add(
      true, "WebhookUnreachable",
      "The API server cannot reach the operator's webhook. Where a firewall lets it reach only some ports, as "
      "on a private GKE cluster, set the chart's webhook.port to 10250. Where it cannot reach pods at all, as "
      "on EKS with an overlay network, set webhook.hostNetwork. " +
          error);
}

Result<> TryClasses(const Kubectl& kubectl, const Installation& installation, Duration timeout, const Console& console,
                    Diagnosis& diagnosis) {
  const auto listed = kubectl.Get({"runtimeclasses"});
  if (!listed) return Fail(listed.error());
  std::vector<std::string> classes;
  for (const Json& each : ListAt(*listed, "items")) classes.push_back(TextAt(each, "metadata.name"));
  if (installation.default_class == kNodeDefault) classes.emplace_back(kNodeDefault);
  if (std::ranges::count(classes, installation.default_class) == 0) {
    diagnosis.Add(
        true, reason::kRuntimeClassNotFound,
        Cat("The default RuntimeClass, ", Quote(installation.default_class),
            ", does not exist. Install gVisor or Kata and create it, or set the chart's defaultRuntimeClass."));
  }
  if (classes.empty()) return {};

  const std::string run = "doctor-" + RandomHex(4);
  console.Note(Cat("starting a throwaway Sandbox under ", Join(classes, ", ")));
  auto created = kubectl.Create(NewThrowaway("SandboxPolicy", run, run, EmptyPolicy(kubectl, console)));
  for (std::size_t i = 0; created && i < classes.size(); ++i) {
    created = kubectl.Create(
        NewThrowaway("Sandbox", Cat(run, "-", i), run, ThrowawaySpec(run, classes[i], installation.guard_image)));
  }
  const Instant start = SteadyTime();
  for (std::size_t i = 0; created && i < classes.size(); ++i) {
    const auto settled = [&](const Sandbox& each) { return HasOutcome(each) || Since(start) > timeout; };
    Note(classes[i], classes[i] == installation.default_class,
         WaitFor(kubectl, Cat(run, "-", i), 2 * timeout, console, settled), diagnosis);
  }
  if (!created) NoteRefusal(created.error(), diagnosis);
  return kubectl
      .Output(
          {"delete", "sandboxes.proofbox.dev,sandboxpolicies.proofbox.dev", "--selector=doctor=" + run, "--wait=false"})
      .map([](const std::string&) {});
}

void Print(const Diagnosis& diagnosis, const Console& console) {
  Json runtimes = Json::object();
  Rows rows = {{"CHECK"}};
  for (const auto& [name, evidence] : diagnosis.evidence) {
    runtimes[name] = ToJson(evidence);
    rows[0].push_back(name);
    rows.resize(std::max(rows.size(), evidence.checks.size() + 1));
    for (std::size_t i = 0; i < evidence.checks.size(); ++i) {
      if (rows[i + 1].empty()) rows[i + 1].push_back(evidence.checks[i].name);
      rows[i + 1].push_back(Cat(NameOf(evidence.checks[i].verdict), evidence.checks[i].required ? "*" : ""));
    }
  }
  if (console.json) {
    Json report = {{"healthy", diagnosis.healthy}, {"runtimes", runtimes}, {"findings", diagnosis.findings}};
    if (!diagnosis.versions.empty()) report["versions"] = diagnosis.versions;
    for (const DeepStep& step : diagnosis.steps)
      report["steps"].push_back({{"name", step.name}, {"result", NameOf(step.result)}, {"detail", step.detail}});
    console.out << DumpIndented(report);
    return;
  }
  if (rows.size() > 1) console.out << FormatTable(rows) << "* A workload starts only if these are Enforced.\n\n";
  Rows steps = {{"STEP", "RESULT", "DETAIL"}};
  for (const DeepStep& step : diagnosis.steps)
    steps.push_back({step.name, std::string(NameOf(step.result)), step.detail});
  if (steps.size() > 1) console.out << FormatTable(steps) << "\n";
  for (const auto& [part, version] : diagnosis.versions) console.out << part << ": " << version << "\n";
  for (const Json& each : diagnosis.findings) {
    console.out << TextAt(each, "severity") << ": " << TextAt(each, "message") << " [" << TextAt(each, "reason")
                << "]\n";
  }
  console.out << (!diagnosis.healthy && !diagnosis.steps.empty() ? "Sandboxes are contained, but a step has failed.\n"
                  : diagnosis.healthy ? "Sandboxes of the default RuntimeClass are contained.\n"
                                      : "Sandboxes will not start by default.\n");
}

void GoDeep(const Kubectl& kubectl, const Installation& installation, const DoctorOptions& options,
            const Console& console, Diagnosis& diagnosis) {
  const Json server = kubectl.Output({"get", "--raw=/version"}).and_then(ParseJson).value_or(Json());
  diagnosis.versions = {{"plugin", Version()},
                        {"images", std::string(Split(installation.guard_image, ':').back())},
                        {"kubernetes", TextAt(server, "gitVersion")}};
  if (!diagnosis.healthy) return;
  diagnosis.steps = CheckDeeply(
      kubectl,
      {options.image, installation.ns, installation.cluster_domain, installation.pull_secrets, options.timeout},
      console);
  diagnosis.healthy = std::ranges::count(diagnosis.steps, StepResult::kFailed, &DeepStep::result) == 0;
}

}  // namespace

int Doctor(Kubectl kubectl, const DoctorOptions& options, const Console& console) {
  CatchInterrupts();
  kubectl.keeps_errors = true;
  Diagnosis diagnosis;
  const auto done = FindOperator(kubectl, diagnosis).and_then([&](const Installation& installation) {
    Result<> tried =
        diagnosis.healthy ? TryClasses(kubectl, installation, options.timeout, console, diagnosis) : Result<>();
    if (tried && options.is_deep) GoDeep(kubectl, installation, options, console, diagnosis);
    return tried;
  });
  if (!done || Interruption() != 0) return console.Complain(done ? "interrupted" : done.error());
  Print(diagnosis, console);
  return diagnosis.healthy ? kExitYes : kExitNo;
}

}  // namespace proofbox::cli
