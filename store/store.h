#pragma once

#include <condition_variable>
#include <set>

#include "store/transfers.h"

namespace proofbox::store {

// Archives, and each pod's record of which of them hold its latest files. Calls block, and are safe from any thread.
// Those about one pod take turns.
class Store {
 public:
  struct Limits {
    std::uint64_t workspace = 0;  // the most bytes that one's files may hold
    std::optional<std::uint64_t> of_namespace;
  };

  Store(Backend& backend, const Limits& limits)
      : backend_(backend), quota_(backend, limits.of_namespace), limit_(limits.workspace) {}

  // Any of the operator's requests but that to follow.
  wire::StoreReply Perform(const wire::StoreRequest& request, const std::stop_token& stop);
  // What a guard has asked for. An unchanged workspace then costs no write.
  wire::StoreReply SaveForGuard(const wire::PodOfStore& pod, bool at_exit, const std::stop_token& stop);

 private:
  using Record = std::optional<SavedWorkspace>;
  using Work = std::function<Result<wire::StoreReply>(const Record&)>;

  wire::StoreReply WithRecordOf(const wire::PodOfStore& pod, const std::stop_token& stop, const Work& work);
  Result<Record> ReadRecord(const std::string& prefix);
  Result<> ReplaceRecord(const std::string& prefix, const Record& before, const SavedWorkspace& after);
  Result<wire::StoreReply> Save(const wire::PodOfStore& pod, const Record& record, std::string_view verb,
                                const std::string& name, const std::stop_token& stop);
  Result<wire::StoreReply> Checkpoint(const wire::PodOfStore& pod, const Record& record, bool notes_time,
                                      const std::stop_token& stop);
  Result<wire::StoreReply> Collect(const wire::PodOfStore& pod, const Record& record, const std::stop_token& stop);
  Result<wire::StoreReply> List(const std::vector<std::string>& prefixes);
  Result<wire::StoreReply> ReadPart(const std::string& name, std::uint64_t offset);
  Result<> Delete(const std::string& name);

  Backend& backend_;
  Quota quota_;
  const std::uint64_t limit_;
  std::mutex mutex_;
  std::condition_variable_any turn_ended_;
  std::set<std::string> busy_;  // by prefix
};

}  // namespace proofbox::store
