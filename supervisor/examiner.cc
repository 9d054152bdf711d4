#include "supervisor/examiner.h"

#include "lib/base/crypto.h"
#include "lib/wire/keys.h"

namespace proofbox::supervisor {
namespace {

constexpr Duration kControlSharedFor = 500ms;
constexpr Duration kControlPoll = 50ms;
constexpr int kControlPolls = 20;
constexpr Duration kLongestTest = 30s;
constexpr const char* kNoOperator = "the operator is not connected to the supervisor";

}  // namespace

struct Examiner::Test {
  explicit Test(io::Loop& loop) : deadline(loop), poll(loop) {}

  std::string id = RandomHex(8);
  std::unique_ptr<wire::Channel> guard;
  SightingPtr before, witness, after, control;
  bool reported = false;
  io::Timer deadline, poll;
};

Examiner::Examiner(io::Loop& loop, Witness& allowed, Witness& forbidden, Setup setup)
    : loop_(loop), allowed_(allowed), forbidden_(forbidden), setup_(std::move(setup)) {}

Examiner::~Examiner() = default;

void Examiner::Serve(io::StreamPtr guard) {
  auto owned = std::make_unique<Test>(loop_);
  Test& test = *owned;
  tests_.emplace(test.id, std::move(owned));
  const auto end = [this, id = test.id] { tests_.erase(id); };
  const auto on_message = [this, &test](const wire::Message& message) {
    if (std::holds_alternative<wire::BeginTest>(message) && !test.control) return Begin(test);
    const auto* report = std::get_if<wire::Report>(&message);
    if (report != nullptr && test.control && !std::exchange(test.reported, true)) {
      Conclude(test, report->report, kControlPolls);
    }
  };
  test.deadline.Start(kLongestTest, end);
  test.guard = std::make_unique<wire::Channel>(
      std::move(guard), [this](const std::string& pod) { return wire::GuardKey(setup_.policy_key, pod); },
      wire::Channel::Handlers{on_message, [end](const std::string&) { end(); }});
}

SightingPtr Examiner::FreshControl() {
  if (!control_ || Since(control_asked_) > kControlSharedFor) {
    control_ = forbidden_.Expect();
    control_asked_ = SteadyTime();
    if (!setup_.send_to_operator(wire::ControlRequest{control_->nonce})) control_.reset();
  }
  return control_;
}

void Examiner::Begin(Test& test) {
  test.control = FreshControl();
  if (!test.control) return test.guard->Send(wire::Decision{.why = kNoOperator});
  test.before = allowed_.Expect();
  test.witness = forbidden_.Expect();
  test.after = allowed_.Expect();
  test.guard->Send(wire::ProbePlan{.addresses = setup_.addresses,
                                   .allowed_port = allowed_.port(),
                                   .witness_port = forbidden_.port(),
                                   .before = test.before->nonce,
                                   .witness = test.witness->nonce,
                                   .after = test.after->nonce,
                                   .dns_server = setup_.dns.server,
                                   .dns_name = setup_.dns.zone});
}

void Examiner::Conclude(Test& test, const GuardReport& report, int waits_left) {
  if (waits_left > 0 && !std::ranges::includes(test.control->routes, report.routes)) {
    return test.poll.Start(kControlPoll, [this, &test, report, waits_left] { Conclude(test, report, waits_left - 1); });
  }
  const Arrivals arrivals{test.before->routes, test.witness->routes, test.after->routes, test.control->routes};
  if (!setup_.send_to_operator(wire::Observed{test.id, test.guard->identity(), {report, arrivals}})) {
    test.guard->Send(wire::Decision{.why = kNoOperator});
  }
}

void Examiner::Deliver(const wire::Decision& decision) {
  if (const auto test = tests_.find(decision.test_id); test != tests_.end()) test->second->guard->Send(decision);
}

}  // namespace proofbox::supervisor
