#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "guard/checks/check.h"
#include "lib/base/system.h"

namespace proofbox::guard {
namespace {

[[noreturn]] void RunAsChild(const Check& check, Duration time_limit, const Descriptor& report) noexcept {
  const itimerval alarm{.it_value = {time_limit / 1s, time_limit % 1s / 1us}};
  setitimer(ITIMER_REAL, &alarm, nullptr);
  const Outcome outcome = check.experiment();
  const std::string line = Cat(NameOf(outcome.verdict), " ", outcome.detail);
  _exit(write(report.get(), line.data(), line.size()) == std::ssize(line) ? 0 : 1);
}

Result<Outcome> RunInChild(const Check& check, Duration time_limit) {
  auto pipe = OpenPipe();
  if (!pipe) return Fail(pipe.error());
  const pid_t child = fork();
  if (child < 0) return Fail("cannot fork: ", LastSystemError());
  if (child == 0) RunAsChild(check, time_limit, pipe->write_end);
  pipe->write_end = Descriptor();
  const std::string line = ReadToEnd(pipe->read_end).value_or("");
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) return Fail("cannot wait for it: ", LastSystemError());
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) return Fail("it took over ", time_limit.count(), " ms");
  if (WIFSIGNALED(status)) return Fail("it was killed by signal ", WTERMSIG(status));
  const auto space = line.find(' ');
  const auto verdict = FromName<Verdict>(line.substr(0, space));
  if (WEXITSTATUS(status) != 0 || !verdict) return Fail("it ended without a verdict");
  return Outcome{*verdict, line.substr(space + 1)};
}

}  // namespace

CheckResult RunCheck(const Check& check, Duration time_limit) {
  const auto ran = RunInChild(check, time_limit);
  const Outcome outcome = ran ? *ran : Outcome{Verdict::kNotChecked, ran.error()};
  return {.name = check.name, .verdict = outcome.verdict, .method = check.method, .detail = outcome.detail};
}

std::vector<CheckResult> RunPodChecks() {
  return {RunCheck(CapabilitiesCheck()), RunCheck(NoApiTokenCheck()), RunCheck(NonRootCheck())};
}

}  // namespace proofbox::guard
