#include "tests/simulation/verification/network.h"

#include <iostream>

namespace proofbox::simulation {

void Network::Note(const std::string& what) {
  ++tally[what];
  if (trace_) std::cout << now.time_since_epoch() / 1ms << " " << what << "\n";
}

void Network::Send(const char* sender, wire::Message message, const Receiver& receiver) {
  const auto strip = [](auto& body) {
    if constexpr (requires { body.leaks; }) body.leaks.clear();
  };
  if (strips_leaks) std::visit(strip, message);
  if (trace_) std::cout << now.time_since_epoch() / 1ms << " " << sender << " " << wire::Encode(message) << "\n";
  // A plan comes behind its instructions on one stream, so no guard can run the plan and have missed those.
  const bool can_fail = faulty && !std::holds_alternative<wire::Instructions>(message);
  const auto deliver = [message = std::move(message), receiver] { receiver(message); };
  const auto fault = can_fail ? random() % 40 : 99;
  if (fault == 0) return Note(Cat("lost from ", sender));
  if (fault <= 2) {
    Note(Cat(fault == 1 ? "delayed from " : "repeated from ", sender));
    After(UpTo(6s), deliver);
  }
  if (fault != 1) After(2ms, deliver);
}

void Network::RunFor(Duration time) {
  const Instant end = now + time;
  while (!events_.empty() && events_.begin()->first <= end) {
    const auto event = events_.extract(events_.begin());
    now = event.key();
    event.mapped()();
  }
  now = end;
}

}  // namespace proofbox::simulation
