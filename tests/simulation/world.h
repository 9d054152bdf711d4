#pragma once

#include <deque>
#include <random>

#include "tests/simulation/assignment/delivery.h"
#include "tests/simulation/auditor.h"
#include "tests/simulation/leader.h"
#include "tests/simulation/tally.h"
#include "tests/simulation/workspaces.h"

namespace proofbox::simulation {

// One history, which its seed decides: users, a node, the garbage collector and a faulty network around the leaders.
class World {
 public:
  enum class Sandboxes { kPlain, kWithOwnSettings, kWithQuietGuards };

  World(int seed, bool trace, Sandboxes sandboxes = Sandboxes::kPlain);

  // Throws when an invariant breaks or the end does not settle. Gives how often each thing happened.
  Tally Run();

 private:
  struct Crash {};
  struct SentRow {
    std::string pod, pod_uid;
    bool leaks = false;
  };

  bool OneIn(unsigned count) { return random_() % count == 0; }
  void Note(const std::string& what);
  void NotePodChange(const Json& before, const Json& after);

  // world.cc
  void Step();
  void StepLeader(std::size_t index);
  void StartLeader(std::size_t index);
  Result<kube::Reply> Carry(const kube::Request& request);
  kube::Reply Serve(const kube::Request& request);
  void Settle();
  void StepStore();
  void CheckNoArchiveIsLeft();

  // actors.cc
  Json SizeSpec(int size) const;
  Json PoolSpec() const;
  bool StartBothContainers(const Json& pod);
  void EnsurePolicyAndPool();
  void ActAsUser();
  void ActOnSnapshot();
  void DisturbPod();
  bool ActAsNode(const std::string& pod);
  void ReportAsGuard(const Json& pod);
  void HearAsGuard(const wire::RowAnswer& answer);
  bool CollectGarbage();
  std::string AnyOf(const std::string& plural);

  std::mt19937 random_;
  const bool trace_;
  ApiServer api_;
  Auditor auditor_{api_};
  Workspaces workspaces_{api_};
  std::unique_ptr<Delivery> delivery_;  // null if every Sandbox is plain
  std::array<std::unique_ptr<Leader>, 2> leaders_;
  std::deque<kube::Request> in_flight_;
  std::set<std::string> released_;  // pods' UIDs
  std::map<std::uint64_t, SentRow> sent_rows_;
  std::uint64_t last_row_ = 0;
  bool faulty_ = false, serving_ = false, with_volumes_ = false, autoscales_ = false, is_one_pass_ = false;
  int depth_ = 0, names_ = 0;
  Tally tally_;
};

}  // namespace proofbox::simulation
