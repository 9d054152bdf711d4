#include "gateway/http/queues.h"

namespace proofbox::gateway {

void Turns::Wait(const std::string& party, io::Callback step) {
  const auto [entry, is_first] = waiting_.try_emplace(party);
  entry->second.push_back(std::move(step));
  if (is_first) loop_.Post([this, its = entry] { RunNext(its); });
}

void Turns::RunNext(Waiting::iterator party) {
  const io::Callback step = std::move(party->second.front());
  party->second.pop_front();
  step();
  party->second.empty() ? void(waiting_.erase(party)) : loop_.Post([this, party] { RunNext(party); });
}

io::Task<io::QuotaShare> Slots::Take(std::string party) {
  const auto entry = parties_.try_emplace(std::move(party)).first;
  if (entry->second.taken < each_) {
    ++entry->second.taken;
    co_return NewShare(entry);
  }
  const io::Future<io::QuotaShare> freed;
  entry->second.waiting.emplace_back(freed.Setter());
  co_return co_await freed;
}

io::QuotaShare Slots::NewShare(Parties::iterator party) {
  return {this, [this, party](void* /*same*/) { loop_.Post([this, party] { PassOn(party); }); }};
}

// A task that was cancelled while it waited drops its share at once.
void Slots::PassOn(Parties::iterator party) {
  auto& [taken, waiting] = party->second;
  if (waiting.empty()) {
    if (--taken == 0) parties_.erase(party);
    return;
  }
  const auto give = std::move(waiting.front());
  waiting.pop_front();
  give(NewShare(party));
}

}  // namespace proofbox::gateway
