#include "lib/io/splice.h"

namespace proofbox::io {
namespace {

struct Direction {
  StreamPtr from, to;
  Callback ended;
};

void Pump(const std::shared_ptr<const Direction>& way) {
  way->from->ReadSome([way](const Result<std::string_view>& data) {
    if (!data) {
      way->from->Close();
      way->to->Close();
      return way->ended();
    }
    data->empty() ? way->to->ShutdownSend() : way->to->Write(*data);
    way->to->WhenSent([way, more = !data->empty()] {
      if (way->to->closed()) way->from->Close();
      more && way->to->writable() ? Pump(way) : way->ended();
    });
  });
}

}  // namespace

void Copy(const StreamPtr& from, const StreamPtr& to, Callback ended) {
  Pump(std::make_shared<Direction>(Direction{from, to, std::move(ended)}));
}

Callback AfterBoth(Callback done) {
  return [open = std::make_shared<int>(2), done = std::move(done)] {
    if (--*open == 0) done();
  };
}

void Splice(const StreamPtr& a, const StreamPtr& b, Callback done) {
  const Callback ended = AfterBoth(std::move(done));
  Copy(a, b, ended);
  Copy(b, a, ended);
}

}  // namespace proofbox::io
