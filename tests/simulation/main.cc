// usage: proofbox-simulation [SEEDS] | proofbox-simulation --trace SEED

#include <atomic>
#include <iostream>
#include <thread>

#include "lib/base/log.h"
#include "tests/simulation/world.h"

namespace proofbox::simulation {
namespace {

int RunSeeds(int seeds) {
  std::atomic<int> next = 0;
  std::mutex mutex;
  Tally total;
  std::map<int, std::string> failures;
  const auto work = [&] {
    for (int seed = next++; seed < seeds; seed = next++) {
      try {
        const Tally tally = World(seed, false).Run();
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

  for (const char* needed : {"crash", "conflict", "lost reply", "late request", "leak", "status Running",
                             "status Replacing", "status Suspended", "status PodLost"}) {
    if (total[needed] == 0) failures[-1] = Cat("no history had: ", needed);
  }
  if (World(0, false).Run() != World(0, false).Run()) failures[-2] = "one seed gave two histories";
  std::cout << seeds << " histories, " << failures.size() << " failed: " << Dump(total) << "\n";
  for (const auto& [seed, why] : failures) std::cout << "seed " << seed << ": " << why << "\n";
  return failures.empty() ? 0 : 1;
}

}  // namespace
}  // namespace proofbox::simulation

int main(int argc, char** argv) try {
  using namespace proofbox::simulation;
  unsetenv("KUBERNETES_SERVICE_HOST");  // so that the control of node-access has nothing to dial
  if (argc < 3) proofbox::log::OnlyErrors();
  if (argc < 3) return RunSeeds(argc == 2 ? std::stoi(argv[1]) : 2000);
  World(std::stoi(argv[2]), true).Run();
} catch (const std::exception& error) {
  std::cout << error.what() << "\n";
  return 1;
}
