// usage: proofbox-simulation [SEEDS] | proofbox-simulation --trace controllers|assignments|verification SEED

#include <atomic>
#include <iostream>
#include <thread>

#include "lib/base/log.h"
#include "tests/simulation/autoscaling.h"
#include "tests/simulation/verification/world.h"
#include "tests/simulation/world.h"

namespace proofbox::simulation {
namespace {

using RunOne = std::function<Tally(int seed)>;
using Failures = std::map<int, std::string>;

Failures RunSeeds(int seeds, const RunOne& run, Tally& total) {
  std::atomic<int> next = 0;
  std::mutex mutex;
  Failures failures;
  const auto work = [&] {
    for (int seed = next++; seed < seeds; seed = next++) {
      try {
        const Tally tally = run(seed);
        const std::scoped_lock lock(mutex);
        for (const auto& [what, count] : tally) total[what] += count;
      } catch (const std::exception& error) {
        const std::scoped_lock lock(mutex);
        failures[seed] = error.what();
      }
    }
  };
  std::vector<std::jthread> workers(std::max(1U, std::thread::hardware_concurrency()));
  for (std::jthread& worker : workers) worker = std::jthread(work);
  workers.clear();
  return failures;
}

// `needed` is what some history must have had for the run to mean anything.
bool Passes(const char* name, int seeds, const RunOne& run, const std::vector<std::string>& needed) {
  Tally total;
  Failures failures = RunSeeds(seeds, run, total);
  for (const std::string& each : needed) {
    if (total[each] == 0) failures[-1] = Cat("no history had: ", each);
  }
  if (!failures.contains(0) && run(0) != run(0)) failures[-2] = "one seed gave two histories";
  std::cout << seeds << " histories of " << name << ", " << failures.size() << " failed: " << Dump(total) << "\n";
  for (const auto& [seed, why] : failures) std::cout << "seed " << seed << ": " << why << "\n";
  return failures.empty();
}

bool ControllersPass(int seeds) {
  return Passes("controllers", seeds, [](int seed) { return World(seed, false).Run(); },
                {"crash", "conflict", "lost reply", "late request", "leak", "status Running", "status Replacing",
                 "status Suspended", "status PodLost", "status Frozen", "status RestoreFailed", "suspension with files",
                 "resume with files", "fork with files", "checkpoint", "files collected whole",
                 "loss after a checkpoint", "claim of a starting pod", "scale-down"});
}

bool AssignmentsPass(int seeds) {
  return Passes("assignments", seeds,
                [](int seed) { return World(seed, false, World::Sandboxes::kWithOwnSettings).Run(); },
                {"crash", "lost reply", "late request", "lost link", "supervisor restart",
                 "refusal by a late supervisor", "new token", "change of image", "status PullingImage",
                 "status Applying", "status CommandFailed", "status CommandInterrupted"});
}

// The control: where guards do not tell supervisors of their own rules, some history must fall back to the policy.
bool FallingBackIsNoticed() {
  constexpr int kSeeds = 100;
  Tally unused;
  const Failures failures = RunSeeds(
      kSeeds, [](int seed) { return World(seed, false, World::Sandboxes::kWithQuietGuards).Run(); }, unused);
  const auto wider =
      std::ranges::count_if(failures, [](const auto& each) { return each.second.starts_with(kWiderThanPromised); });
  std::cout << "with quiet guards, " << wider << " of " << kSeeds << " histories fall back to the policy\n";
  return wider > 0;
}

bool VerificationPasses(int seeds) {
  std::vector<std::string> needed = {
      "leak seen by a supervisor",      "leak seen by a guard", "leak seen by a guard alone",
      "leak shown through the kubelet", "late write",           "verdict EvidenceStale"};
  for (const char* part : {"guard", "supervisor", "operator"}) {
    needed.insert(needed.end(), {Cat("lost from ", part), Cat("delayed from ", part), Cat("repeated from ", part),
                                 Cat(part, " restart")});
  }
  return Passes(
      "verification", seeds, [](int seed) { return VerificationWorld(seed, false).Run(); }, needed);
}

// The control: where only test results travel, and kept leaks do not, some history must forget one.
bool ForgettingIsNoticed() {
  constexpr int kSeeds = 100;
  Tally unused;
  const Failures failures = RunSeeds(
      kSeeds, [](int seed) { return VerificationWorld(seed, false, true).Run(); }, unused);
  const auto forgotten =
      std::ranges::count_if(failures, [](const auto& each) { return each.second.starts_with(kForgottenLeak); });
  std::cout << "without kept leaks, " << forgotten << " of " << kSeeds << " histories forget one\n";
  return forgotten > 0;
}

}  // namespace
}  // namespace proofbox::simulation

int main(int argc, char** argv) try {
  using namespace proofbox::simulation;
  if (argc == 4) {
    const int seed = std::stoi(argv[3]);
    const std::string_view name = argv[2];
    using enum World::Sandboxes;
    name == "verification" ? VerificationWorld(seed, true).Run()
                           : World(seed, true, name == "assignments" ? kWithOwnSettings : kPlain).Run();
    return 0;
  }
  proofbox::log::OnlyErrors();
  const int seeds = argc == 2 ? std::stoi(argv[1]) : 2000;
  const std::array passed = {
      VerificationPasses(seeds), ForgettingIsNoticed(),
      ControllersPass(seeds),    AssignmentsPass(seeds / 4),
      FallingBackIsNoticed(),    Passes("steady demand", 60, RunSteadyDemand, {"warm hit", "at max"})};
  return std::ranges::count(passed, false) == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cout << error.what() << "\n";
  return 1;
}
