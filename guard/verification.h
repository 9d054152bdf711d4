#pragma once

#include <memory>
#include <string>
#include <vector>

#include "guard/network_test.h"
#include "lib/wire/channel.h"

namespace proofbox::guard {

// Runs the test with a supervisor: again and again until the operator releases the pod, and from then on once an
// interval. It must last as long as the loop runs.
class Verification {
 public:
  struct Setup {
    Endpoint supervisor;
    std::string pod;
    std::string key;
    GuardReport report;  // with all but what the network test finds
    std::function<std::vector<IpAddress>()> own_addresses;
    std::vector<Endpoint> node_targets;
  };
  struct Handlers {
    // It may bring the report's checks up to date. No test is run under instructions that it failed to follow.
    std::function<Result<>(const wire::Instructions&, GuardReport&)> on_instructions;
    io::Callback on_release;
    std::function<void(const std::string& why)> on_cut_off;
    std::function<std::vector<CheckResult>(const CheckNames& required)> run_checks;
  };

  Verification(io::Loop& loop, Setup setup, Handlers handlers);

 private:
  void Begin();
  void Handle(const wire::Message& message);
  void Follow(const wire::Instructions& instructions);
  void RunTest(const wire::ProbePlan& plan);
  void Report(const NetworkFindings& findings);
  void Accept(const wire::Decision& decision);
  void Retest(const std::string& request);
  void TestAgainSoon();
  void Disconnect(const std::string& why);
  void Retry(const std::string& why);
  void Rest();

  io::Loop& loop_;
  Setup setup_;
  const Handlers handlers_;
  const Instant started_ = SteadyTime();
  std::unique_ptr<wire::Channel> channel_;
  std::optional<GuardReport> last_sent_;  // on this channel
  wire::Instructions instructions_;
  io::Timer timer_;
  int test_ = 0;
  Instant test_began_;
  bool testing_ = false;
  bool retest_asked_ = false;
  std::string request_;  // for the next test to answer
  std::string last_reason_;
};

}  // namespace proofbox::guard
