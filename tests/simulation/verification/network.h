#pragma once

#include <functional>
#include <map>
#include <random>

#include "lib/base/clock.h"
#include "lib/wire/messages.h"
#include "tests/simulation/tally.h"

namespace proofbox::simulation {

// The clock and the wires of one history. While it is faulty it loses, delays and repeats single messages, which is
// more than TCP would.
class Network {
 public:
  using Receiver = std::function<void(const wire::Message&)>;

  Network(int seed, bool trace) : random(seed), trace_(trace) {}

  bool OneIn(unsigned count) { return random() % count == 0; }
  Duration UpTo(Duration longest) { return Duration(random() % (longest.count() + 1)); }
  void Note(const std::string& what);

  void After(Duration delay, std::function<void()> action) { events_.emplace(now + delay, std::move(action)); }
  void Send(const char* sender, wire::Message message, const Receiver& receiver);
  void RunFor(Duration time);

  std::mt19937 random;
  Instant now = Instant() + 1000h;
  bool faulty = false;
  bool strips_leaks = false;  // for the control, in which no one passes a kept leak on
  Tally tally;

 private:
  const bool trace_;
  std::multimap<Instant, std::function<void()>> events_;
};

}  // namespace proofbox::simulation
