#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/wire/channel.h"
#include "lib/wire/keys.h"
#include "supervisor/cluster_dns.h"
#include "supervisor/witness.h"

namespace proofbox::supervisor {

// Takes each guard through its tests, adds what the witnesses saw, and passes the operator's decisions back.
// It cuts off a pod whose probe reached the forbidden port, whether or not there is an operator to ask.
class Examiner {
 public:
  struct Setup {
    wire::Keyring keyring;
    std::vector<std::string> addresses;
    ClusterDns dns;
    std::function<bool(const wire::Message&)> send_to_operator;            // false if there is none
    std::function<std::shared_ptr<void>(const std::string& pod)> cut_off;  // for as long as the result is held
    std::function<std::string(const std::string& key_id)> authorities;
  };

  Examiner(io::Loop& loop, Witness& allowed, Witness& forbidden, Setup setup);
  ~Examiner();

  void Serve(io::StreamPtr guard);
  void Instruct(const wire::Instructions& instructions);
  void Deliver(const wire::Decision& decision);
  void Deliver(const wire::Retest& retest);

  std::size_t guards() const { return by_pod_.size(); }

 private:
  struct Session;

  void Handle(Session& session, const wire::Message& message);
  void SendInstructions(Session& session) const;
  void Begin(Session& session);
  void Conclude(Session& session, int waits_left);
  void CutOff(Session& session, const std::string& why) const;
  void End(const std::string& id);
  SightingPtr FreshControl();

  io::Loop& loop_;
  Witness& allowed_;
  Witness& forbidden_;
  const Setup setup_;
  wire::Instructions instructions_;
  std::uint64_t messages_ = 0;
  SightingPtr control_;
  Instant control_asked_;
  std::map<std::string, std::unique_ptr<Session>> sessions_;
  std::multimap<std::string, Session*> by_pod_;  // those that have proven their name
};

}  // namespace proofbox::supervisor
