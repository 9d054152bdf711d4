#include "lib/io/splice.h"

namespace proofbox::io {
namespace {

// What the two directions share.
struct Progress {
  SpliceEnded done;
  int open_directions = 2;
  const Stream* failed = nullptr;
  std::string why;

  void EndDirection() {
    if (--open_directions == 0) done(failed, why);
  }
};

struct Direction {
  StreamPtr from, to;
  std::shared_ptr<Progress> progress;
};

void Pump(const std::shared_ptr<const Direction>& way) {
  way->from->ReadSome([way](const Result<std::string_view>& data) {
    if (!data) {
      if (way->progress->failed == nullptr)
        std::tie(way->progress->failed, way->progress->why) = std::pair(way->from.get(), data.error());
      way->from->Close();
      way->to->ResetWhenDelivered();
      return way->progress->EndDirection();
    }
    if (!data->empty()) {
      way->to->Write(*data);
    } else {
      way->from->peer_cut_short() ? way->to->CutShort() : way->to->ShutdownSend();
    }
    way->to->WhenSent([way, more = !data->empty()] {
      if (way->to->closed()) way->from->ResetWhenDelivered();
      more && way->to->writable() ? Pump(way) : way->progress->EndDirection();
    });
  });
}

}  // namespace

void Splice(const StreamPtr& a, const StreamPtr& b, SpliceEnded done) {
  const auto progress = std::make_shared<Progress>(Progress{std::move(done)});
  for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
    to->ResetUnlessFinished();
    Pump(std::make_shared<Direction>(Direction{from, to, progress}));
  }
}

}  // namespace proofbox::io
