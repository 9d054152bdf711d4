#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/wire/channel.h"

namespace proofbox::guard {

// Runs the test with a supervisor, again and again, until the operator releases the pod.
// It must last as long as the loop runs.
class Verification {
 public:
  struct Setup {
    Endpoint supervisor;
    std::string pod;
    std::string key;
    GuardReport report;  // with all but what the network test finds
    std::function<std::vector<IpAddress>()> own_addresses;
  };

  Verification(io::Loop& loop, Setup setup, io::Callback on_release);

 private:
  void Begin();
  void Handle(const wire::Message& message);
  void RunTest(const wire::ProbePlan& plan);
  void TryAgain(const std::string& why);

  io::Loop& loop_;
  const Setup setup_;
  const io::Callback on_release_;
  const Instant started_ = SteadyTime();
  std::unique_ptr<wire::Channel> channel_;
  io::Timer timer_;
  int attempt_ = 0;
  std::string last_reason_;
};

}  // namespace proofbox::guard
