#pragma once

#include <string_view>

#include "operator/model/objects.h"

// What a RuntimeClass's handler suggests about the runtime. It decides only how a pod is rendered. What runs the pod is
// a matter for evidence. The handler is empty for the node's default.
namespace proofbox {

bool IsGvisor(std::string_view handler);

// Kata keeps an emptyDir inside its virtual machine, where the kubelet cannot find a subPath of it, and the container
// would not start. So only handlers that are known to keep it on the node count.
bool CanMountFiles(std::string_view handler);

// Whether the runtime is known to give an exec the rights of the container's first process. Kata does not.
bool KeepsRightsForExec(std::string_view handler);

// Whether an exec hook's command starts the runner, which forbids new privileges by itself.
bool StartsRunner(const Json& command);

// Of a sandbox pod that has been rendered.
Layout LayoutOf(const Json& pod);
bool HasInit(const Json& container);
bool HasInitWithRunner(const Json& container);

// gVisor has no Landlock, so a tool's files are confined by a user namespace. The RuntimeDefault seccomp profile
// forbids that, and a current gVisor applies profiles.
bool ToolsNeedUserNamespace(const PodRequirements& requirements, std::string_view handler);

}  // namespace proofbox
