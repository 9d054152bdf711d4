#include "guard/kernel_view.h"

#include <sys/klog.h>
#include <sys/utsname.h>

#include "lib/base/system.h"

namespace proofbox::guard {
namespace {

std::string ReadKernelLog() {
  constexpr int kReadAll = 3;
  std::string text(4096, '\0');
  text.resize(std::max(klogctl(kReadAll, text.data(), static_cast<int>(text.size())), 0));
  return text;
}

}  // namespace

Isolation RuntimeSign(std::string_view kernel_log, std::string_view command_line) {
  if (Split(kernel_log, '\n')[0].ends_with("] Starting gVisor...")) return Isolation::kGvisor;
  for (const std::string_view word : Split(Trim(command_line), ' ')) {
    if (word == "systemd.unit=kata-containers.target" || word.starts_with("agent.log")) return Isolation::kKata;
  }
  return Isolation::kSharedKernel;
}

KernelView LookAtKernel() {
  utsname system{};
  uname(&system);
  return {.boot_id = std::string(Trim(ReadFile("/proc/sys/kernel/random/boot_id").value_or(""))),
          .release = system.release,
          .sign = RuntimeSign(ReadKernelLog(), ReadFile("/proc/cmdline").value_or(""))};
}

}  // namespace proofbox::guard
