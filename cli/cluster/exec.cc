#include "cli/cluster/exec.h"

#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/base/subprocess.h"

namespace proofbox::cli {
namespace {

constexpr int kKilledBySignal = 128;

int NotRun(const Console& console, const std::string& why) {
  console.Note(why);
  return Interruption() == 0 ? kExitNotRun : kKilledBySignal + Interruption();
}

}  // namespace

int Exec(const Kubectl& kubectl, const std::string& name, const Execution& execution, const Console& console) {
  CatchInterrupts();
  const auto sandbox = WaitUntilReady(kubectl, name, execution.timeout, console);
  if (!sandbox) return NotRun(console, sandbox.error());
  std::vector<std::string> arguments = {"exec", "--stdin", sandbox->status.pod_name};
  if (execution.tty) arguments.emplace_back("--tty");
  if (!execution.container.empty()) arguments.push_back("--container=" + execution.container);
  arguments.emplace_back("--");
  if (sandbox->own && !sandbox->own->env.empty())
    arguments.insert(arguments.end(), {Cat(kGuardFolder, "/guard"), "exec", "--"});
  if (!execution.tool.empty())
    arguments.insert(arguments.end(), {Cat(kGuardFolder, "/guard"), "run", execution.tool, "--"});
  arguments.insert(arguments.end(), execution.command.begin(), execution.command.end());

  const auto child = Spawn(kubectl.Command(arguments));
  if (!child) return NotRun(console, "kubectl: " + child.error());
  int status = 0;
  do {
    if (Interruption() != 0) kill(*child, Interruption());
  } while (waitpid(*child, &status, 0) < 0 && errno == EINTR);
  return WIFEXITED(status) ? WEXITSTATUS(status) : kKilledBySignal + WTERMSIG(status);
}

int Run(const Kubectl& kubectl, const NewSandbox& wanted, const Execution& execution, const Console& console) {
  constexpr std::size_t kLongestPrefix = 50;
  CatchInterrupts();
  Json object = {{"apiVersion", kApiVersion}, {"kind", "Sandbox"}, {"spec", {{"poolRef", {{"name", wanted.pool}}}}}};
  const std::string prefix = wanted.pool.substr(0, std::min(wanted.pool.find('.'), kLongestPrefix)) + "-";
  object["metadata"] = wanted.name.empty() ? Json{{"generateName", prefix}} : Json{{"name", wanted.name}};
  if (!wanted.ttl.empty()) object["spec"].update({{"ttl", wanted.ttl}, {"shutdownPolicy", "Delete"}});
  if (const auto added = AddOwnSettings(wanted.own, object["spec"]); !added) return NotRun(console, added.error());
  const auto created = kubectl.Create(object);
  if (!created) return NotRun(console, created.error());

  const std::string name = TextAt(*created, "metadata.name");
  if (!wanted.remove) console.Note("created Sandbox " + name);
  const int status = Exec(kubectl, name, execution, console);
  if (wanted.remove && !kubectl.Output({"delete", kSandboxType + name, "--wait=false", "--ignore-not-found"})) {
    console.Note(Cat("Sandbox ", name, " is still there. Delete it yourself."));
  }
  return status;
}

}  // namespace proofbox::cli
