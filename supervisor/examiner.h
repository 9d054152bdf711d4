#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/wire/channel.h"
#include "supervisor/cluster_dns.h"
#include "supervisor/witness.h"

namespace proofbox::supervisor {

// Takes each guard through a test, adds what the witnesses saw, and passes the operator's decision back.
class Examiner {
 public:
  struct Setup {
    std::string policy_key;
    std::vector<std::string> addresses;
    ClusterDns dns;
    std::function<bool(const wire::Message&)> send_to_operator;  // false if there is none
  };

  Examiner(io::Loop& loop, Witness& allowed, Witness& forbidden, Setup setup);
  ~Examiner();

  void Serve(io::StreamPtr guard);
  void Deliver(const wire::Decision& decision);

 private:
  struct Test;

  void Begin(Test& test);
  void Conclude(Test& test, const GuardReport& report, int waits_left);
  SightingPtr FreshControl();

  io::Loop& loop_;
  Witness& allowed_;
  Witness& forbidden_;
  const Setup setup_;
  SightingPtr control_;
  Instant control_asked_;
  std::map<std::string, std::unique_ptr<Test>> tests_;
};

}  // namespace proofbox::supervisor
