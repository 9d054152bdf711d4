#include "tests/simulation/world.h"

#include <iostream>

#include "tests/simulation/objects.h"

namespace proofbox::simulation {
namespace {

constexpr int kSteps = 200;
constexpr int kMostRoundsToSettle = 400;

}  // namespace

World::World(int seed, bool trace, Sandboxes sandboxes)
    : random_(seed),
      trace_(trace),
      with_volumes_(seed % 2 == 0),
      autoscales_(seed % 5 < 2),
      is_one_pass_(seed % 7 < 3) {
  auditor_.two_writers = seed % 3 == 0;
  if (sandboxes != Sandboxes::kPlain) {
    delivery_ = std::make_unique<Delivery>(api_, random_, std::bind_front(&World::Note, this),
                                           sandboxes == Sandboxes::kWithQuietGuards);
  }
  api_.on_change = [this](const std::string& plural, const Change& change) {
    const Json& object = change.after ? *change.after : *change.before;
    if (trace_) {
      std::cout << change.version << (serving_ ? " operator " : " world ") << (change.after ? "puts " : "deletes ")
                << plural << "/" << NameOf(object) << " " << UidOf(object) << " of " << TextAt(OwnerOf(object), "name")
                << " " << TextAt(object, "status.podUID") << " " << Dump(At(object, "status.conditions")).substr(0, 200)
                << "\n";
    }
    auditor_.OnChange(plural, change, serving_);
    if (delivery_) delivery_->OnChange(plural, change);
    if (change.before && change.after && autoscales_ &&
        IntegerAt(object, "status.desiredReplicas") < IntegerAt(*change.before, "status.desiredReplicas"))
      Note("scale-down");
    if (plural == "pods" && change.before) NotePodChange(*change.before, object);
    if (plural != "sandboxes" || !change.after) return;
    // A former leader's late thaw can let a write slip in behind the present one's save.
    if (change.before && !auditor_.two_writers) {
      if (const std::string checked = workspaces_.Audit(*change.before, object); !checked.empty()) Note(checked);
    }
    if (const Conditions conditions = ReadConditions(object); serving_)
      ++tally_["status " + FindCondition(conditions, kReady)->cause->reason];
  };
}

void World::NotePodChange(const Json& before, const Json& after) {
  if (OwnerOf(before) != OwnerOf(after) && !released_.contains(UidOf(after))) Note("claim of a starting pod");
  if (At(before, "spec.containers") != At(after, "spec.containers")) Note("change of image");
}

void World::Note(const std::string& what) {
  ++tally_[what];
  if (trace_) std::cout << what << "\n";
}

void World::StartLeader(std::size_t index) {
  const auto& leader = leaders_.at(index) = std::make_unique<Leader>(
      api_, [this](const kube::Request& request) { return Carry(request); }, [this] { return Cat(++names_); });
  leader->controllers().context().answer_row = [this](LinkId, const wire::RowAnswer& answer) { HearAsGuard(answer); };
  leader->controllers().context().perform_operation = [this](const OperationJob& job, const std::stop_token&) {
    return workspaces_.Perform(job, faulty_ && OneIn(4));
  };
  if (delivery_) delivery_->SetLeader(index, leader.get());
}

kube::Reply World::Serve(const kube::Request& request) {
  serving_ = true;
  kube::Reply reply = api_.Handle(request);
  serving_ = false;
  if (reply.status == 409) Note("conflict");
  return reply;
}

// The world goes on while a request is on its way, and while its reply is.
Result<kube::Reply> World::Carry(const kube::Request& request) {
  if (!faulty_) return Serve(request);
  const auto meddle = [this] {
    for (++depth_; depth_ < 3 && OneIn(3);) Step();
    --depth_;
  };
  meddle();
  if (OneIn(30)) {
    Note("lost request");
    if (auditor_.two_writers) in_flight_.push_back(request);
    return Fail("lost");
  }
  const kube::Reply reply = Serve(request);
  meddle();
  if (request.method != "GET" && OneIn(40)) throw Crash();
  if (!OneIn(12)) return reply;
  Note("lost reply");
  return Fail("lost");
}

void World::StepLeader(std::size_t index) {
  std::unique_ptr<Leader>& leader = leaders_.at(index);
  if (!leader) return;
  // A leader's watches run during its own requests too.
  for (auto events = random_() % 4; events > 0; --events) leader->DeliverEvent(random_());
  if (leader->busy()) return;
  try {
    leader->Reconcile(random_());
  } catch (const Crash&) {
    Note("crash");
    StartLeader(index);
  }
}

void World::StepStore() {
  if (OneIn(40)) workspaces_.RestartStore();
  if (workspaces_.CheckpointAny(random_())) Note("checkpoint");
  if (auditor_.two_writers || leaders_[0]->busy() || OneIn(2)) return;
  leaders_[0]->TendStore([this](const wire::StoreRequest& request) { return workspaces_.Call(request, OneIn(5)); });
}

void World::CheckNoArchiveIsLeft() {
  for (const char* plural : {"sandboxsnapshots", "sandboxes"}) {
    for (const auto& [name, object] : ApiServer::Collection(api_.All(plural))) api_.Delete(plural, name);
  }
  Settle();
  // One whose owner went while no leader watched is kept for a day.
  for (int days = 0; days < 3; ++days, api_.now += 24h)
    leaders_[0]->TendStore([this](const wire::StoreRequest& request) { return workspaces_.Call(request, false); });
  if (!workspaces_.stored().empty()) throw std::logic_error("left in the store: " + Join(workspaces_.stored(), " "));
}

void World::Step() {
  if (delivery_) delivery_->Step();
  const auto roll = random_() % 100;
  if (roll % 4 == 0) workspaces_.WriteAsUser(AnyOf("sandboxes"));
  if (roll % 5 == 0 && !delivery_) StepStore();
  if (roll == 99 && !delivery_) return ActOnSnapshot();
  if (roll < 7) return ActAsUser();
  if (roll < 8) return DisturbPod();
  if (roll < 30) {
    ActAsNode(AnyOf("pods"));
  } else if (roll < 34) {
    CollectGarbage();
  } else if (roll < 38) {
    api_.now += 1s * (random_() % 30);
  } else if (roll < 40 && !in_flight_.empty()) {
    Note("late request");
    Serve(in_flight_.front());
    in_flight_.pop_front();
  } else {
    StepLeader(leaders_[1] ? random_() % 2 : 0);
  }
}

void World::Settle() {
  Leader& leader = *leaders_[0];
  for (int round = 0; round < kMostRoundsToSettle; ++round) {
    const std::uint64_t version = api_.version();
    for (int left = 5000; leader.DeliverEvent(0) || leader.Reconcile(0) || CollectGarbage();) {
      if (--left == 0) throw std::logic_error("the controllers never rest");
    }
    bool acted = delivery_ && delivery_->Settle();
    for (const auto& [name, pod] : ApiServer::Collection(api_.All("pods"))) acted = ActAsNode(name) || acted;
    if (acted || version != api_.version()) continue;
    const auto timer = leader.NextTimer();
    if (!timer) return;
    api_.now = std::max(api_.now, *timer);
  }
  throw std::logic_error("it does not settle");
}

Tally World::Run() {
  AddNodeAndRuntime(api_);
  EnsurePolicyAndPool();
  StartLeader(0);
  if (!OneIn(8)) Settle();

  faulty_ = true;
  if (auditor_.two_writers) StartLeader(1);
  for (int step = 0; step < (delivery_ ? 2 * kSteps : kSteps); ++step) Step();
  for (; !in_flight_.empty(); in_flight_.pop_front()) Serve(in_flight_.front());

  faulty_ = false;
  if (delivery_) delivery_->SetLeader(1, nullptr);
  leaders_[1].reset();
  EnsurePolicyAndPool();
  Settle();
  auditor_.CheckSettled();
  if (!auditor_.two_writers) workspaces_.CheckSettled();
  if (delivery_) delivery_->CheckSettled();
  if (!delivery_ && random_() % 2 == 0) CheckNoArchiveIsLeft();

  leaders_[0].reset();
  api_.Delete("sandboxpolicies", "coding");
  while (CollectGarbage()) {
  }
  auditor_.CheckClosedWithoutPolicy();
  return tally_;
}

}  // namespace proofbox::simulation
