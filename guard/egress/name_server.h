#pragma once

#include "guard/egress/dns_message.h"
#include "guard/egress/relay.h"
#include "guard/egress/stand_ins.h"

namespace proofbox::guard {

// Answers the workload's DNS, so that programs which ignore proxy variables work. The supervisor says whether the
// policy allows a name, and logs one that it does not. No query is passed on.
class NameServer {
 public:
  NameServer(Relay& relay, StandIns& stand_ins) : relay_(relay), stand_ins_(stand_ins) {}

  // `socket` must last as long as the loop runs.
  void Serve(io::DatagramSocket& socket, std::string_view datagram, const Endpoint& from);

 private:
  struct Answer {
    DnsStatus status{};
    std::optional<IpAddress> address;
  };
  using Reply = std::function<void(const Answer&)>;

  Answer AnswerFor(const std::string& name, const Result<Relay::Ports>& ports);

  Relay& relay_;
  StandIns& stand_ins_;
  std::map<std::string, std::vector<Reply>> waiting_;
  std::map<std::string, Answer> recent_;
  Instant recent_since_;
  std::string last_logged_error_;
};

}  // namespace proofbox::guard
