#pragma once

#include <random>

#include "tests/simulation/assignment/parts.h"
#include "tests/simulation/assignment/promises.h"
#include "tests/simulation/leader.h"

namespace proofbox::simulation {

// The part of a history in which Sandboxes have settings of their own. It carries assignments from the leaders to three
// supervisors, of which the leaders' caches show only two, and on to each pod's guard. Any of them may restart, any
// connection may break, and after each step every request that any pod could make is checked.
class Delivery {
 public:
  using Note = std::function<void(const std::string&)>;

  // The control is `guards_keep_quiet`: they then tell no supervisor that they have rules of their own.
  Delivery(ApiServer& api, std::mt19937& random, Note note, bool guards_keep_quiet);

  // For each new leader, and with null for one that has gone.
  void SetLeader(std::size_t index, Leader* leader);
  void OnChange(const std::string& plural, const Change& change) { promises_.OnChange(plural, change); }

  // As a user.
  void AddSettings(Json& spec);
  void Edit(const std::string& sandbox);

  void Step();
  // Mends every fault, and delivers all that is on its way. Gives whether there was anything.
  bool Settle();
  void CheckSettled();

 private:
  static constexpr std::size_t kSupervisors = 3, kKnownSupervisors = 2;

  struct Link {
    LinkId id = 0;
    ConnectionPtr connection;
  };

  bool OneIn(unsigned count) { return random_() % count == 0; }
  void PutSecret(const std::string& name);
  void RefreshSecrets();

  void FindPods();
  void Connect(std::size_t leader, std::size_t supervisor);
  void Disconnect(std::size_t leader, std::size_t supervisor);
  bool ReadAsOperator(std::size_t leader, std::size_t supervisor);
  bool StepPod(const std::string& name, AssignedPod& pod, std::size_t choice);
  void StepAny();
  void Break();
  void Check();

  ApiServer& api_;
  std::mt19937& random_;
  const Note note_;
  const bool guards_keep_quiet_;
  Promises promises_;
  std::array<Leader*, 2> leaders_{};
  std::array<std::array<Link, kSupervisors>, 2> links_;  // by leader and supervisor
  std::array<std::unique_ptr<AssignedSupervisor>, kSupervisors> supervisors_;
  std::map<std::string, std::unique_ptr<AssignedPod>> pods_;
  std::set<std::string> gone_pods_;
  StringMap command_pods_;  // the UID of the pod that ran it, by the Sandbox's
  LinkId last_link_ = 100;
  int secrets_ = 0;
};

}  // namespace proofbox::simulation
