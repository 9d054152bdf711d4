#pragma once

#include "operator/files/pod_operations.h"

namespace proofbox {

// Deletes the archives that no Sandbox or snapshot keeps. Safe from any thread, with one for Sweep.
class ArchiveSweeper {
 public:
  using CallStore = std::function<Result<wire::StoreReply>(const wire::StoreRequest&)>;

  ArchiveSweeper(const Context& context, const PodOperations& operations)
      : context_(context), operations_(operations) {}

  // An object that kept it was deleted, or has a newer one.
  void NoteDropped(const std::string& archive);

  // For every few seconds. Now and then it lists the store, for what was dropped or left over while no operator
  // watched.
  void Sweep(const CallStore& call_store);

 private:
  bool IsKept(const std::string& archive) const;
  void NoteStored(const std::vector<std::string>& archives);
  void Schedule(const std::string& archive, Duration delay);

  const Context& context_;
  const PodOperations& operations_;
  std::mutex mutex_;
  std::map<std::string, Instant> due_;
  std::optional<Instant> listed_at_;
};

}  // namespace proofbox
