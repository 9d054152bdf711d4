#include "supervisor/examiner.h"

#include "lib/base/crypto.h"
#include "lib/base/log.h"
#include "lib/wire/keys.h"

namespace proofbox::supervisor {
namespace {

constexpr Duration kControlSharedFor = 500ms;
constexpr Duration kControlPoll = 50ms;
constexpr int kControlPolls = 20;
constexpr Duration kLongestTest = 30s;
constexpr std::uint64_t kMessagesBetweenCatchUps = 16;

}  // namespace

// One guard's channel, and its latest test.
struct Examiner::Session {
  explicit Session(io::Loop& loop) : idle(loop), poll(loop) {}

  std::string TestId() const { return Cat(id, "/", tests); }

  std::string id = RandomHex(8);
  std::unique_ptr<wire::Channel> guard;
  std::optional<decltype(by_pod_)::iterator> listed;
  std::string instructed;  // a digest
  std::uint64_t tests = 0;
  SightingPtr before, witness, after, control;
  std::uint64_t overruns = 0;  // the witness's, when the test began
  bool awaiting_report = false;
  std::optional<GuardReport> report;
  Arrivals arrivals;
  std::string told;  // the digest of these two, if the operator has them and has not spoken against them
  std::shared_ptr<void> cut_off;
  std::optional<Observation> unanswered_breach;  // repeated until an operator has ruled on it
  io::Timer idle, poll;
};

Examiner::Examiner(io::Loop& loop, Witness& allowed, Witness& forbidden, Setup setup)
    : loop_(loop), allowed_(allowed), forbidden_(forbidden), setup_(std::move(setup)) {}

Examiner::~Examiner() = default;

void Examiner::Serve(io::StreamPtr guard) {
  auto owned = std::make_unique<Session>(loop_);
  Session& session = *owned;
  sessions_.emplace(session.id, std::move(owned));
  session.idle.Start(kLongestTest, [this, id = session.id] { End(id); });
  session.guard = std::make_unique<wire::Channel>(
      std::move(guard),
      [this](const std::string& pod, const std::string& id) { return wire::GuardKey(setup_.keyring.Find(id), pod); },
      wire::Channel::Handlers{[this, &session](const wire::Message& message) { Handle(session, message); },
                              [this, id = session.id](const std::string&) { End(id); }});
}

void Examiner::End(const std::string& id) {
  const auto ended = sessions_.extract(id);
  if (!ended) return;
  if (const auto listed = ended.mapped()->listed) by_pod_.erase(*listed);
}

void Examiner::Handle(Session& session, const wire::Message& message) {
  session.idle.Start(kLongestTest + Duration(instructions_.interval_ms), [this, id = session.id] { End(id); });
  if (!session.listed) {
    session.listed = by_pod_.emplace(session.guard->identity(), &session);
    SendInstructions(session);
  }
  // Short of CPU, the loop would begin every waiting test before it came round to the probes, and all would fail.
  if (++messages_ % kMessagesBetweenCatchUps == 0) allowed_.CatchUp();
  if (std::holds_alternative<wire::BeginTest>(message)) return Begin(session);
  if (const auto* report = std::get_if<wire::Report>(&message)) {
    session.report = report->report;
    session.told.clear();
  } else if (!std::holds_alternative<wire::SameReport>(message)) {
    return;
  }
  if (std::exchange(session.awaiting_report, false)) Conclude(session, kControlPolls);
}

void Examiner::Instruct(const wire::Instructions& instructions) {
  instructions_ = instructions;
  for (const auto& [pod, session] : by_pod_) SendInstructions(*session);
}

void Examiner::SendInstructions(Session& session) const {
  wire::Instructions instructions = instructions_;
  instructions.authorities = setup_.authorities(session.guard->key_id());
  const std::string digest = Digest({wire::Encode(instructions)});
  if (std::exchange(session.instructed, digest) != digest) session.guard->Send(instructions);
}

SightingPtr Examiner::FreshControl() {
  if (!control_ || Since(control_asked_) > kControlSharedFor) {
    control_ = forbidden_.Expect();
    control_asked_ = SteadyTime();
    if (!setup_.send_to_operator(wire::ControlRequest{control_->nonce})) control_.reset();
  }
  return control_;
}

void Examiner::Begin(Session& session) {
  ++session.tests;
  session.poll.Cancel();
  session.awaiting_report = true;
  session.control = FreshControl();
  session.overruns = forbidden_.Overruns();
  session.before = allowed_.Expect();
  session.witness = forbidden_.Expect();
  session.after = allowed_.Expect();
  session.guard->Send(wire::ProbePlan{.addresses = setup_.addresses,
                                      .allowed_port = allowed_.port(),
                                      .witness_port = forbidden_.port(),
                                      .before = session.before->nonce,
                                      .witness = session.witness->nonce,
                                      .after = session.after->nonce,
                                      .dns_server = setup_.dns.server,
                                      .dns_name = setup_.dns.zone});
}

void Examiner::Conclude(Session& session, int waits_left) {
  if (!session.report || !session.witness) return;
  forbidden_.CatchUp();  // a leak that still waits to be read must count
  const GuardReport& report = *session.report;
  // A leak needs no control.
  const bool leaked = !session.witness->routes.empty() || report.dns == DnsOutcome::kAnswered;
  Routes control = session.control ? session.control->routes : Routes();
  if (!leaked && session.control && waits_left > 0 && !std::ranges::includes(control, report.routes)) {
    return session.poll.Start(kControlPoll, [this, &session, waits_left] { Conclude(session, waits_left - 1); });
  }
  // Anyone may reach the witness. After a flood, the control no longer shows that a probe would have been seen.
  if (!leaked && forbidden_.Overruns() != session.overruns) {
    log::Warning("the witness port got more than it could read", {{"pod", session.guard->identity()}});
    control.clear();
  }
  const Arrivals arrivals{session.before->routes, session.witness->routes, session.after->routes, control};
  if (std::exchange(session.arrivals, arrivals) != arrivals || leaked || session.cut_off) session.told.clear();
  if (!session.told.empty() &&
      setup_.send_to_operator(wire::Repeated{session.TestId(), session.guard->identity(), session.told}))
    return;
  const Observation seen{report, arrivals};
  if (leaked && report.released) {
    CutOff(session, "a probe from this sandbox got past its NetworkPolicy");
    session.unanswered_breach = seen;
  }
  const wire::Observed observed{session.TestId(), session.guard->identity(), session.unanswered_breach.value_or(seen)};
  if (!(session.control || session.unanswered_breach) || !setup_.send_to_operator(observed)) {
    session.guard->Send(wire::Decision{.why = "the operator is not connected to the supervisor"});
  } else if (report.released && !session.cut_off && !session.unanswered_breach) {
    session.told = wire::DigestOf(seen);  // an operator that is behind would fall further if it got the whole again
  }
}

void Examiner::CutOff(Session& session, const std::string& why) const {
  if (session.cut_off) return;
  log::Warning("cut off a pod", {{"pod", session.guard->identity()}, {"why", why}});
  session.cut_off = setup_.cut_off(session.guard->identity());
  session.guard->Send(wire::CutOff{why});
}

void Examiner::Deliver(const wire::Decision& decision) {
  const auto found = sessions_.find(decision.test_id.substr(0, decision.test_id.find('/')));
  if (found == sessions_.end()) return;
  Session& session = *found->second;
  if (decision.breach) CutOff(session, decision.why);  // however late it comes
  if (session.TestId() != decision.test_id) return;
  if (!decision.release) session.told.clear();
  if (decision.send_whole) return Conclude(session, 0);
  if (decision.release || decision.breach) session.unanswered_breach.reset();
  if (decision.release) session.cut_off.reset();
  session.guard->Send(decision);
}

void Examiner::Deliver(const wire::Retest& retest) {
  for (auto [entry, end] = by_pod_.equal_range(retest.pod); entry != end; ++entry) entry->second->guard->Send(retest);
}

}  // namespace proofbox::supervisor
