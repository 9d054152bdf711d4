#include "operator/files/standby_links.h"

#include "lib/wire/inbound.h"
#include "lib/wire/workspace.h"

namespace proofbox {
namespace {

namespace protocol = wire::workspace;

constexpr std::size_t kMostLinks = 64;
constexpr Duration kLongestSilence = 300ms;  // all that a connection which died unnoticed adds to a thaw

}  // namespace

std::unique_ptr<wire::BlockingLink> StandbyLinks::Take(const std::string& pod_uid) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(links_, pod_uid, &Standby::pod_uid);
  if (found == links_.end()) return nullptr;
  auto link = std::move(found->link);
  links_.erase(found);
  return link;
}

void StandbyLinks::Open(const OperationJob& job) {
  Take(job.operation.pod_uid);
  auto link = std::make_unique<wire::BlockingLink>(never_stopped_, kLongestSilence);
  if (!link->ConnectToGuard(job.pod.guard, std::string(protocol::kStandBy))) return;
  const std::scoped_lock lock(mutex_);
  if (links_.size() >= kMostLinks) links_.pop_front();
  links_.push_back({job.operation.pod_uid, std::move(link)});
}

bool StandbyLinks::TryThaw(const OperationJob& job) {
  const auto link = Take(job.operation.pod_uid);
  return link && link->Write(Cat(protocol::kThaw, " ", job.operation.sequence, "\n")) &&
         link->ReadLine(protocol::kLongestLine) == wire::kInboundAccepted;
}

}  // namespace proofbox
