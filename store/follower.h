#pragma once

#include <deque>
#include <thread>

#include "store/store.h"

namespace proofbox::store {

// Keeps a connection to the guard of each running Sandbox, and makes the checkpoints and the last save that it asks
// for. Once told whom to follow, it needs no operator. It must last as long as the loop runs.
class Follower {
 public:
  Follower(io::Loop& loop, Store& store) : loop_(loop), store_(store) {}

  wire::StoreReply Follow(const wire::StoreRequest& request);

  // Makes way for a request of the operator's.
  void InterruptCheckpoint(const std::string& prefix);
  // Follows the pod no more. One whose object has gone may be ending only now, so that gets a moment to ask for its
  // save.
  void LetGo(const std::string& prefix, const io::Callback& then);

  // Whether a pod is being saved for the last time, or is about to be.
  bool IsNeeded() const;

 private:
  struct Pod;
  using PodPtr = std::shared_ptr<Pod>;

  void Update(const PodPtr& pod, const wire::PodOfStore& told);
  void Drop(const PodPtr& pod);
  void StepAside();
  void Connect(const PodPtr& pod);
  void Listen(const PodPtr& pod, const io::StreamPtr& guard);
  void OnDisconnect(const PodPtr& pod);
  void Want(const PodPtr& pod, bool at_exit);
  void StartJobs();
  void OnJobEnded(const PodPtr& pod, const wire::StoreReply& reply);

  io::Loop& loop_;
  Store& store_;
  std::string version_;
  std::map<std::string, PodPtr> pods_;  // by prefix
  std::deque<PodPtr> waiting_;
  std::multiset<std::string> checkpoints_;  // that are under way, by namespace
  std::size_t last_saves_ = 0;              // likewise
};

}  // namespace proofbox::store
