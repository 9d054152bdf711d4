#pragma once

#include "lib/base/json.h"

namespace proofbox {

inline constexpr const char* kWorkspaceVolume = "proofbox-workspace";
inline constexpr const char* kHomeVolume = "proofbox-home";

// A HOME that the template puts in its image would go with the container, so this mounts the home volume there.
// `guard prepare` fills it with what the image has.
void PutHomeOnVolume(Json& container);

bool IsCopyOfImagesHome(const Json& mount);

// Lets the guard read and write what the workload's container has at /workspace, at its HOME and in volumes of its own,
// where that would go with the pod.
void ShareWorkspaceWithGuard(const Json& pod_spec, const Json& container, Json& guard);

// For a container whose first process is `guard init`; see lib/wire/spool.h.
void AddSpool(Json& pod_spec, Json& container, Json& guard);

// Has the template's containers mount a folder of each of those volumes that belongs to the workload's user, in place
// of the volume's top. The guard must be the first init container by now, and the spec hardened.
void GiveWorkspaceToUser(Json& pod_spec, const Json& workload, bool allow_root, bool is_one_pass);

// Whether the template's init containers, or its image's HOME, may put files in this container's workspace.
bool MayFillWorkspace(const Json& pod_spec, const Json& container);
// An init container that lists those files, so that one that is deleted stays deleted after a restore.
Json ListFilesContainer(const Json& guard);

// The last init container. The restore waits for it, so that the template's own neither overwrite the files nor trip on
// them.
Json AwaitRestoreContainer(const Json& guard);

// Lets the guard notice when a node's restart has emptied a workspace that is in memory. After ShareWorkspaceWithGuard.
void AddMemoryWitness(Json& pod_spec, Json& guard);

}  // namespace proofbox
