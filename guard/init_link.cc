#include "guard/init_link.h"

#include "lib/wire/init.h"

namespace proofbox::guard {
namespace {

constexpr std::size_t kMostInitConnections = 8;  // the workload can reach this socket too

InitLink::Greeting ReadGreeting(std::string_view line) {
  std::vector<std::string_view> words = Split(line, ' ');
  words.resize(3);
  InitLink::Greeting greeting{.image = std::string(Trim(words[2]))};
  const auto user = ParseUnsigned(words[0]), group = ParseUnsigned(words[1]);
  if (user && group) greeting.user_and_group.emplace(*user, *group);
  return greeting;
}

}  // namespace

void InitLink::Serve(const io::StreamPtr& init) {
  auto share = connections_.Take("", kMostInitConnections);
  if (!share) return;
  init->Hold(std::move(share));
  init->CloseAfter(20s);
  init->ReadUntil("\n", wire::init::kLongestLine, [this, init](const Result<std::string>& line) {
    if (!line) return;
    init->CancelDeadline();
    init->ReadSome([this, init](const Result<std::string_view>& /*end*/) { Forget(init); });
    held_.insert(init);
    on_greeting_(ReadGreeting(*line));
    ReleaseIfOpen();
  });
}

void InitLink::SetOpen(bool open) {
  open_ = open;
  ReleaseIfOpen();
}

void InitLink::ReleaseIfOpen() {
  if (!open_ || held_.empty()) return;
  for (const io::StreamPtr& init : held_) init->Write("\n");
  released_.merge(held_);
  on_change_();
}

void InitLink::Forget(const io::StreamPtr& init) {
  init->Close();
  held_.erase(init);
  released_.erase(init);
  on_change_();
  if (on_end_) WhenWorkloadHasEnded(std::exchange(on_end_, nullptr));
}

void InitLink::WhenWorkloadHasEnded(io::Callback then) {
  held_.empty() && released_.empty() ? then() : void(on_end_ = std::move(then));
}

}  // namespace proofbox::guard
