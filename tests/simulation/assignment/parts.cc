#include "tests/simulation/assignment/parts.h"

namespace proofbox::simulation {
namespace {

template <class T>
T TakeFirst(std::deque<T>& queue) {
  T first = std::move(queue.front());
  queue.pop_front();
  return first;
}

}  // namespace

bool AssignedSupervisor::StepProxy() {
  if (for_proxy_.empty()) return false;
  const wire::Assignment assignment = TakeFirst(for_proxy_);
  if (own_rules_.Apply(assignment)) sessions.erase(assignment.pod);
  SendToOperator(wire::AssignmentEnforced{assignment.pod, assignment.revision});
  return true;
}

bool AssignedSupervisor::ReadFromOperator() {
  if (!link_ || link_->inward.empty()) return false;
  relay_.OnAssignment(std::get<wire::Assignment>(TakeFirst(link_->inward)));
  return true;
}

void AssignedSupervisor::ReadFromGuard(const std::string& pod, const wire::Message& message) {
  relay_.OnFollowed(pod, std::get<wire::AssignmentFollowed>(message));
}

void AssignedSupervisor::AcceptOperator(ConnectionPtr link) {
  link_ = std::move(link);
  if (link_) relay_.OnOperatorConnected();
}

void AssignedSupervisor::AcceptGuard(const std::string& pod, ConnectionPtr channel) {
  guards_[pod] = std::move(channel);
  relay_.OnGuardConnected(pod);
}

bool AssignedSupervisor::Serves(const std::string& pod, const ConnectionPtr& channel) const {
  return channel && guards_.contains(pod) && guards_.at(pod) == channel;
}

void AssignedSupervisor::SendToGuardOf(const std::string& pod, const wire::GuardAssignment& assignment) {
  if (guards_.contains(pod)) guards_.at(pod)->inward.emplace_back(assignment);
}

bool AssignedSupervisor::SendToOperator(const wire::Message& message) {
  if (link_) link_->outward.push_back(message);
  return link_ != nullptr;
}

AssignedPod::AssignedPod(std::string uid, std::int64_t first_sequence, std::function<void()> close_connections)
    : uid_(std::move(uid)),
      close_connections_(std::move(close_connections)),
      disk_{first_sequence, first_sequence > 0} {
  RestartGuard();
}

void AssignedPod::RestartGuard() {
  follower_ = std::make_unique<guard::AssignmentFollower>(static_cast<Actions&>(*this), uid_, disk_);
  required_sequence_ = follower_->required_sequence();
  wants_command_ = attached_ = false;
  greeted_image_.clear();
  channel = nullptr;
  close_connections_();
}

void AssignedPod::RestartRunner() {
  ++runner_instance_;
  attached_ = runner_has_command_ = false;
}

bool AssignedPod::ReadFromSupervisor() {
  if (!channel || channel->inward.empty()) return false;
  follower_->OnAssignment(std::get<wire::GuardAssignment>(TakeFirst(channel->inward)));
  return true;
}

bool AssignedPod::StepOnItsOwn() {
  if (std::exchange(greeted_image_, started_image) != started_image) {
    follower_->OnImageStarted(started_image);
    return true;
  }
  if (std::exchange(wants_retry_, false)) {
    follower_->Retry();
    return true;
  }
  if (!wants_command_) return false;
  if (attached_) {
    wants_command_ = false;
    follower_->OnCommandEnded({kExitCode});
    return true;
  }
  wants_command_ = attached_ = follower_->MayStartCommandOn(Cat(runner_instance_));
  if (attached_ && !std::exchange(runner_has_command_, true)) ++command_starts_;
  return true;
}

void AssignedPod::Tell(const wire::AssignmentFollowed& followed) {
  if (channel) channel->outward.emplace_back(followed);
}

Result<> AssignedPod::Save(const guard::AssignedState& state) {
  if (disk_is_full) return Fail("the disk is full");
  disk_ = state;
  return {};
}

}  // namespace proofbox::simulation
