#include "guard/kernel_view.h"

#include <sys/klog.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "guard/confine/landlock.h"
#include "guard/system/proc_files.h"
#include "lib/base/system.h"

namespace proofbox::guard {
namespace {

std::string ReadKernelLog() {
  constexpr int kReadAll = 3;
  std::string text(4096, '\0');
  text.resize(std::max(klogctl(kReadAll, text.data(), static_cast<int>(text.size())), 0));
  return text;
}

std::string Rights(const StringMap& status) {
  const bool capable = ValueOf(status, "CapEff").find_first_not_of('0') != std::string::npos;
  return Cat(geteuid() == 0 ? "root" : "user", capable ? "-capable" : "");
}

std::vector<std::string> ReportedFields(const StringMap& status) {
  std::vector<std::string> fields;
  for (const auto& [name, value] : status) {
    const auto begins_name = [&field = name](const char* prefix) { return field.starts_with(prefix); };
    if (std::ranges::any_of(std::array{"Cap", "NoNewPrivs", "Seccomp", "Uid", "Gid"}, begins_name)) {
      fields.push_back("status/" + name);
    }
  }
  const StringMap limits = ReadHardLimits("self");
  for (const auto& [name, row] : kLimitRows) {
    if (limits.contains(row)) fields.push_back(Cat("limits/", name));
  }
  for (const auto& [name, link] : ReadNamespaces("self")) fields.push_back("ns/" + name);
  // Each version keeps the rights of those before it, so an older kernel shows as fields that vanished.
  for (int version = 1, newest = LandlockVersion(); version <= newest; ++version) {
    fields.push_back(Cat("landlock/v", version));
  }
  return fields;
}

}  // namespace

Isolation RuntimeSign(std::string_view kernel_log, std::string_view command_line, std::string_view mounts) {
  if (Split(kernel_log, '\n')[0].ends_with("] Starting gVisor...")) return Isolation::kGvisor;
  for (const std::string_view word : Split(Trim(command_line), ' ')) {
    // Under `oci-seccomp` a container may not read gVisor's log.
    if (word.starts_with("BOOT_IMAGE=") && word.ends_with("-gvisor")) return Isolation::kGvisor;
    // A Kata guest that boots from an initrd has no systemd, and may have no word at all.
    if (word == "systemd.unit=kata-containers.target" || word.starts_with("agent.")) return Isolation::kKata;
  }
  // Kata shares files such as /etc/hosts with its guest under this name. The root's source is `none`, as in other VMs.
  for (const std::string_view mount : Split(mounts, '\n')) {
    const auto fields = Split(mount, ' ');
    if (fields.size() > 2 && fields[0] == "kataShared" && (fields[2] == "virtiofs" || fields[2] == "9p"))
      return Isolation::kKata;
  }
  return Isolation::kSharedKernel;
}

KernelView LookAtKernel() {
  utsname system{};
  uname(&system);
  const StringMap status = ReadStatus("self");
  return {.boot_id = std::string(Trim(ReadFile("/proc/sys/kernel/random/boot_id").value_or(""))),
          .release = system.release,
          .sign = RuntimeSign(ReadKernelLog(), ReadFile("/proc/cmdline").value_or(""),
                              ReadFile("/proc/self/mounts").value_or("")),
          .architecture = system.machine,
          .rights = Rights(status),
          .fields = ReportedFields(status)};
}

}  // namespace proofbox::guard
