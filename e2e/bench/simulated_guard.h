#pragma once

#include "lib/wire/channel.h"

namespace proofbox::fleet {

// Speaks a guard's protocol to a real supervisor, as a pod would whose NetworkPolicy holds: it sends the probes that
// must arrive, and no others.
class SimulatedGuard : public std::enable_shared_from_this<SimulatedGuard> {
 public:
  struct Setup {
    IpAddress supervisor;
    std::string pod, key;
    GuardReport report;
    io::Callback on_release;
  };

  SimulatedGuard(io::Loop& loop, Setup setup) : loop_(loop), setup_(std::move(setup)), timer_(loop) {}

  void Begin();

 private:
  void Handle(const wire::Message& message);
  void Report();
  void Probe(const wire::ProbePlan& plan);
  void BeginAfter(Duration pause);

  io::Loop& loop_;
  Setup setup_;
  io::Timer timer_;
  std::unique_ptr<wire::Channel> channel_;
  bool repeats_ = false;  // it has reported on this channel since its release
  Duration interval_ = 10s;
};

}  // namespace proofbox::fleet
