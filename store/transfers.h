#pragma once

#include "lib/wire/store_messages.h"
#include "store/quota.h"

// Moves archives between a guard and a backend, as lib/wire/workspace.h has it. Calls block.
namespace proofbox::store {

// An archive on its way from a guard. Unless it is committed, nothing is left of it.
class Arrival {
 public:
  struct Terms {
    std::string name;
    std::uint64_t limit = 0;  // of the bytes that its files hold
    Purpose purpose{};
    std::uint64_t replaced = 0;  // as for Quota::Add
  };

  Arrival(Backend& backend, Quota& quota, Terms terms, const std::stop_token& stop);
  Arrival(const Arrival&) = delete;
  ~Arrival();

  // Makes the request of the guard, and commits what it sends. The archive has no name if it sent nothing.
  Result<StoredArchive> Receive(const wire::GuardAddress& guard, const std::string& target);
  bool HasRemark(std::string_view remark) const;
  // Tells the guard that the archive is safe.
  void Confirm();

 private:
  Backend& backend_;
  Quota& quota_;
  const Terms terms_;
  wire::BlockingLink guard_;
  std::string outcome_;
  bool is_committed_ = false;
};

// The word that stands for an archive in a request to a guard.
std::string WordFor(const std::string& archive);

Result<> Restore(Backend& backend, const wire::PodOfStore& pod, bool volumes_only, const std::stop_token& stop);

}  // namespace proofbox::store
