#pragma once

#include <set>

#include "operator/files/perform_operation.h"
#include "tests/simulation/api_server.h"

namespace proofbox::simulation {

// Guards and the store, as the operator sees them. A pod's files are one number, which each write raises.
class Workspaces {
 public:
  explicit Workspaces(ApiServer& api) : api_(api) {}

  // An operation that fails may have done all but answer.
  OperationResult Perform(const OperationJob& job, bool fails);
  Result<wire::StoreReply> Call(const wire::StoreRequest& request, bool fails);
  void WriteAsUser(const std::string& sandbox);
  // Of one of the pods that the store follows. Gives whether it stored anything.
  bool CheckpointAny(std::size_t choice);
  void RestartStore();

  // Throws if a status names an archive that is gone, or if it says Saved and lacks a write, or has less than the store
  // had of its pod, or is Ready without its saved files. Gives what it has checked.
  std::string Audit(const Json& before, const Json& after);
  // Throws if a pod is frozen and should not be, or the reverse.
  void CheckSettled();
  const std::set<std::string>& stored() const { return stored_; }

 private:
  struct Guard {
    int files = 0, restored = 0;
    bool frozen = false;
    std::int64_t sequence = 0;
  };

  bool IsRunning(const std::string& pod_uid) const;
  int FilesOf(const std::optional<SavedWorkspace>& saved) const;
  StoredArchive Store(const std::string& name, int files);
  SavedWorkspace Record(const std::string& prefix, const SavedWorkspace& saved);
  SavedWorkspace Checkpoint(const wire::PodOfStore& pod);
  void CheckIsStored(const SavedWorkspace& saved, std::string_view user) const;
  std::string AuditEndOfPod(const SandboxStatus& was, const SandboxStatus& is, const Json& after);

  ApiServer& api_;
  std::map<std::string, Guard> guards_;  // by the pod's UID, as are the records
  std::map<std::string, std::optional<SavedWorkspace>> records_;
  std::map<std::string, int> archives_;  // all that there have been
  std::set<std::string> stored_;
  std::vector<wire::PodOfStore> followed_;
  std::string version_;
  int writes_ = 0;
};

}  // namespace proofbox::simulation
