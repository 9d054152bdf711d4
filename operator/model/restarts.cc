#include "operator/model/restarts.h"

#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/api/reasons.h"
#include "lib/wire/init.h"
#include "operator/model/runtime.h"

namespace proofbox {
namespace {

// Other init containers run again with their pod, and lose nothing by it.
bool IsWorkloadSidecar(const Json& pod, const std::string& name) {
  const Json& containers = ListAt(pod, "spec.initContainers");
  return !name.starts_with(kReservedPrefix) &&
         std::any_of(containers.begin(), containers.end(), [&name](const Json& each) {
           return TextAt(each, "name") == name && TextAt(each, "restartPolicy") == "Always";
         });
}

bool KeepsFiles(const Json& pod, const std::string& name) {
  const Json& containers = ListAt(pod, "spec.containers");
  return std::any_of(containers.begin(), containers.end(),
                     [&name](const Json& each) { return TextAt(each, "name") == name && HasInit(each); });
}

// `end` is null once the kubelet has removed the earlier container.
Cause Explain(const std::string& container, const Json& end, bool keeps_files) {
  const bool out_of_memory = WasOutOfMemory(end);
  const std::int64_t code = IntegerAt(end, "exitCode");
  constexpr std::int64_t kKilled = 137;
  const std::string why = out_of_memory     ? " after it was killed for using too much memory"
                          : end.is_null()   ? ""
                          : code == kKilled ? " after it was killed (exit code 137), as at a memory limit"
                                            : Cat(" after it exited with ", code);
  return {out_of_memory ? reason::kOutOfMemory : reason::kContainerFailing,
          Cat("Container ", Quote(container), " was restarted", why, ". Its processes were lost, and ",
              keeps_files ? "any change outside its volumes that came after its last checkpoint."
                          : "its files outside /workspace, HOME and its volumes.")};
}

}  // namespace

bool WasOutOfMemory(const Json& end) {
  return TextAt(end, "reason") == "OOMKilled" || TextAt(end, "message") == wire::init::kOutOfMemoryMessage;
}

Restarts ReadRestarts(const Json& pod, bool has_claimed_image) {
  Restarts restarts;
  std::string latest_end;
  const auto note = [&](const Json& container) {
    const std::int64_t count =
        std::max<std::int64_t>(IntegerAt(container, "restartCount") - (has_claimed_image ? 1 : 0), 0);
    const Json& end = At(container, "lastState.terminated");
    restarts.count += static_cast<int>(count);
    if (count == 0 || TextAt(end, "finishedAt") < latest_end) return;
    latest_end = TextAt(end, "finishedAt");
    restarts.last = {Explain(TextAt(container, "name"), end, KeepsFiles(pod, TextAt(container, "name")))};
  };
  for (const Json& container : ListAt(pod, "status.initContainerStatuses")) {
    if (IsWorkloadSidecar(pod, TextAt(container, "name"))) note(container);
  }
  for (const Json& container : ListAt(pod, "status.containerStatuses")) {
    if (TextAt(container, "name") != kGuardContainer) note(container);
  }
  return restarts;
}

}  // namespace proofbox
